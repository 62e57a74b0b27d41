package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2/maybe"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

var (
	spools = framework.NewOne[*spool]("spool", "holds records until the endpoint takes them")
	// The folder is fixed, since a swap would leave the records of the old one behind.
	spoolFolder = config.New("spool_disk_folder", "spool", "folder with a file for each batch of records").Fixed()
	diskSpool   = spools.Component("disk", 10, openSpool).Params(spoolFolder).Exclusive()
)

// batchPattern matches a batch's name, which starts with the time, and no temporary file.
const batchPattern = "[0-9]*.lines"

type spool struct {
	folder string
	// filled holds a value while there may be a batch that no drain has seen.
	filled chan struct{}
}

// A sender passes lines on. Once it has returned nil, the spool forgets them.
type sender func(ctx context.Context, lines []byte) error

func openSpool(_ context.Context, h *framework.Host) (*spool, error) {
	s := &spool{folder: spoolFolder.Get(h.Snapshot()), filled: make(chan struct{}, 1)}
	if err := os.MkdirAll(s.folder, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(s.folder, "lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, fmt.Errorf("another relay uses %q; stop it, or change %s", s.folder, spoolFolder.Name())
	}
	h.OnClose(func(context.Context) error { return lock.Unlock() })
	s.markFilled() // by an earlier run, perhaps
	return s, nil
}

func (s *spool) markFilled() {
	select {
	case s.filled <- struct{}{}:
	default:
	}
}

func (s *spool) Write(lines []byte) error {
	name := fmt.Sprintf("%020d-%s.lines", time.Now().UnixNano(), rand.Text())
	if err := maybe.WriteFile(filepath.Join(s.folder, name), lines, 0o600); err != nil {
		return err
	}
	s.markFilled()
	return syncFolder(s.folder)
}

// drain sends the batches, and each that comes later, until that fails or ctx ends.
func (s *spool) drain(ctx context.Context, send sender) error {
	defer s.markFilled() // the next drain takes what this one leaves
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-s.filled:
		}
		names, err := s.batches()
		if err == nil {
			err = s.sendEach(ctx, names, send)
		}
		if err != nil && ctx.Err() == nil {
			return err
		}
	}
}

func (s *spool) sendOldest(ctx context.Context, send sender) error {
	names, err := s.batches()
	if err != nil || len(names) == 0 {
		return err
	}
	return s.sendEach(ctx, names[:1], send)
}

// batches returns the names of the files, oldest first.
func (s *spool) batches() ([]string, error) {
	files, err := os.ReadDir(s.folder)
	var names []string
	for _, file := range files {
		if isBatch, _ := filepath.Match(batchPattern, file.Name()); isBatch {
			names = append(names, file.Name())
		}
	}
	return names, err
}

// sendEach passes over a batch that has gone: during a swap, the old endpoint and the new one both send.
func (s *spool) sendEach(ctx context.Context, names []string, send sender) error {
	for _, name := range names {
		path := filepath.Join(s.folder, name)
		lines, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		if err := send(ctx, lines); err != nil {
			return err
		}
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
