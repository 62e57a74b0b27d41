package catalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi"
	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/settings/watch"
)

// readDumps reads the dumps. A command that always needs one takes auto if the user named none.
func (in *installation) readDumps(ctx context.Context) (*openmpi.Catalog, error) {
	dumps := in.dumps
	if len(dumps) == 0 {
		dumps = []string{"auto"}
	}
	catalog := &openmpi.Catalog{}
	for _, dump := range dumps {
		if err := in.readDump(ctx, catalog, dump); err != nil {
			return nil, fmt.Errorf("--%s %s: %w", flagName, dump, err)
		}
	}
	if catalog.Major == 0 {
		return nil, fmt.Errorf("--%s has only the launcher's dumps; also give it the output of: ompi_info --all --parsable", flagName)
	}
	return catalog, nil
}

func (in *installation) readDump(ctx context.Context, catalog *openmpi.Catalog, dump string) error {
	switch dump {
	case "-":
		return catalog.ReadDump(in.root.InOrStdin())
	case "auto":
		text, err := in.dumpInstalled(ctx)
		if err != nil {
			return err
		}
		if err := catalog.ReadDump(bytes.NewReader(text)); err != nil {
			return err
		}
		return readLauncher(ctx, catalog)
	}
	// A pipe may carry the output of ompi_info on another host, which can take long.
	content := watch.Read(ctx, watch.Target{Path: dump, NoPipeTimeout: true})
	if content.Err != nil {
		return fmt.Errorf("%w; make a dump with: ompi_info --all --parsable > FILE", content.Err)
	}
	return catalog.ReadDump(bytes.NewReader(content.Data))
}

// dumpInstalled runs ompi_info without the user's settings and the ordinary files: they would hide the
// defaults, and some of the mistakes that we look for crash it.
func (in *installation) dumpInstalled(ctx context.Context) ([]byte, error) {
	const paramFiles = "OMPI_MCA_mca_base_param_files="
	environ := slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "OMPI_MCA_") })
	environ = append(environ, paramFiles+os.DevNull)
	dump, err := runOmpiInfo(ctx, environ)
	// The override file can crash it too. Without that, a dump lacks a few names.
	if _, crashed := errors.AsType[*exec.ExitError](err); crashed && !errors.Is(err, context.DeadlineExceeded) {
		environ = append(environ, paramFiles+"none")
		dump, err = runOmpiInfo(ctx, environ)
	}
	if err != nil {
		return nil, err
	}
	var catalog openmpi.Catalog
	if err := catalog.ReadDump(bytes.NewReader(dump)); err != nil {
		return nil, err
	}
	// This one setting decides which components there are.
	folders, err := catalog.Load(ctx, in.options()).Lookup("mca_base_component_path")
	if err == nil && folders.Source.Kind != config.KindDefault && folders.Value != folders.Default {
		return runOmpiInfo(ctx, append(environ, "OMPI_MCA_"+folders.Name+"="+folders.Value))
	}
	return dump, nil
}

// readLauncher runs prte_info and pmix_info where version 5 has them beside its ompi_info.
// Any others on PATH may belong to another installation.
func readLauncher(ctx context.Context, catalog *openmpi.Catalog) error {
	ompiInfo, err := exec.LookPath("ompi_info")
	if err != nil || catalog.Major < 5 {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	environ := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		prefix, _ := params.CutLauncherPrefix(pair)
		return prefix != ""
	})
	for _, program := range []string{"prte_info", "pmix_info"} {
		info := exec.CommandContext(ctx, filepath.Join(filepath.Dir(ompiInfo), program), "--all")
		info.Env, info.WaitDelay = environ, time.Second
		// Without this dump the launcher's names go unchecked, which is no reason to check nothing.
		if dump, err := info.Output(); err == nil {
			_ = catalog.ReadDump(bytes.NewReader(dump))
		}
	}
	return nil
}

func runOmpiInfo(ctx context.Context, environ []string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	info := exec.CommandContext(ctx, "ompi_info", "--all", "--parsable")
	info.Env, info.WaitDelay = environ, time.Second
	dump, err := info.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("ompi_info failed: %w\n%.1000s", errors.Join(ctx.Err(), err), failed.Stderr)
	} else if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("there is no ompi_info on PATH; load Open MPI, or give --catalog a file made with: ompi_info --all --parsable > FILE")
	}
	return dump, err
}
