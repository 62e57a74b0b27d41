package catalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi"
)

// open reads the dumps. A command that always needs one takes auto if the user named none.
func (s *site) open(ctx context.Context) (*openmpi.Catalog, error) {
	dumps := s.dumps
	if len(dumps) == 0 {
		dumps = []string{"auto"}
	}
	catalog := &openmpi.Catalog{}
	for _, dump := range dumps {
		if err := s.read(ctx, catalog, dump); err != nil {
			return nil, fmt.Errorf("--%s %s: %w", flagName, dump, err)
		}
	}
	return catalog, nil
}

func (s *site) read(ctx context.Context, catalog *openmpi.Catalog, dump string) error {
	switch dump {
	case "-":
		return catalog.ReadDump(s.root.InOrStdin())
	case "auto":
		return s.ask(ctx, catalog)
	}
	// Without O_NONBLOCK, opening a pipe would wait for a writer that may never come.
	file, err := os.OpenFile(dump, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return fmt.Errorf("%w; make a dump with: ompi_info --all --parsable > FILE", errors.Unwrap(err))
	}
	return errors.Join(catalog.ReadDump(&dumpFile{ctx: ctx, file: file}), file.Close())
}

const retryEvery = 20 * time.Millisecond

// dumpFile reads a file that does not block. It waits for a pipe's writer until ctx ends, since
// ompi_info on another host may take long.
type dumpFile struct {
	ctx     context.Context
	file    *os.File
	started bool
}

func (d *dumpFile) Read(buffer []byte) (int, error) {
	for d.ctx.Err() == nil {
		_ = d.file.SetReadDeadline(time.Now().Add(retryEvery)) // a file that takes no deadline answers EAGAIN
		n, err := d.file.Read(buffer)
		d.started = d.started || n > 0
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded):
		case errors.Is(err, syscall.EAGAIN):
			time.Sleep(retryEvery)
		case errors.Is(err, io.EOF) && !d.started && isPipe(d.file):
			return 0, errors.New("an empty pipe with no writer")
		default:
			return n, err
		}
	}
	return 0, d.ctx.Err()
}

func isPipe(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeNamedPipe != 0
}

// ask runs ompi_info without the user's settings and the ordinary files: they would hide the
// defaults, and some of the mistakes that we look for crash it.
func (s *site) ask(ctx context.Context, catalog *openmpi.Catalog) error {
	const paramFiles = "OMPI_MCA_mca_base_param_files="
	environ := slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "OMPI_MCA_") })
	environ = append(environ, paramFiles+os.DevNull)
	err := runOmpiInfo(ctx, catalog, environ)
	// The override file can crash it too. Without that, a dump lacks a few names.
	if _, crashed := errors.AsType[*exec.ExitError](err); crashed && !errors.Is(err, context.DeadlineExceeded) {
		environ = append(environ, paramFiles+"none")
		err = runOmpiInfo(ctx, catalog, environ)
	}
	if err != nil {
		return err
	}
	// This one setting decides which components there are.
	folders, err := catalog.Load(ctx, s.options()).Lookup("mca_base_component_path")
	if err == nil && folders.Source.Kind != config.KindDefault && folders.Value != folders.Default {
		return runOmpiInfo(ctx, catalog, append(environ, "OMPI_MCA_"+folders.Name+"="+folders.Value))
	}
	return nil
}

func runOmpiInfo(ctx context.Context, catalog *openmpi.Catalog, environ []string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	info := exec.CommandContext(ctx, "ompi_info", "--all", "--parsable")
	info.Env, info.WaitDelay = environ, time.Second
	dump, err := info.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return fmt.Errorf("ompi_info failed: %w\n%.1000s", errors.Join(ctx.Err(), err), failed.Stderr)
	} else if errors.Is(err, exec.ErrNotFound) {
		return errors.New("there is no ompi_info on PATH; load Open MPI, or give --catalog a file made with: ompi_info --all --parsable > FILE")
	} else if err != nil {
		return err
	}
	return catalog.ReadDump(bytes.NewReader(dump))
}
