// Package watch reads settings files whole and reports when they change.
// docs/watching.md states what it guarantees.
package watch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/mca/mca/internal/settings/limit"
)

// Target is a file, or with Dir a folder that holds one value per file.
type Target struct {
	Path string
	Dir  bool
	// Pattern limits a folder to the files whose names match. Each may then be as large as any settings file.
	Pattern string
	Guard   Guard // of a file
	// NoPipeTimeout makes a read of a pipe or a device wait until its context ends.
	NoPipeTimeout bool
}

// File is one file of a Dir target.
type File struct {
	Name string
	Data []byte
}

// Content is what a target held at one moment.
type Content struct {
	Data  []byte
	Files []File // of a Dir target, sorted by name
	// Versioned says that a Dir target is published as a whole, as Kubernetes does.
	Versioned bool
	// Err matches fs.ErrNotExist if the target is missing. Its text leaves out the target's path.
	Err    error
	ReadAt time.Time // taken before reading
}

// ErrRefused marks a path that is there but cannot hold settings.
var ErrRefused = errors.New("refused")

const (
	writerWait = time.Second
	streamWait = 3 * time.Second
	retryEvery = 10 * time.Millisecond
)

var (
	errWriting  = errors.New("still being written by another program")
	errTooLarge = refuse("larger than the limit of %d MiB", limit.FileBytes>>20)
)

// kindError gives an error a kind to match without adding to its text.
type kindError struct {
	error
	kind error
}

func (e kindError) Unwrap() []error { return []error{e.error, e.kind} }

func refuse(format string, args ...any) error {
	return kindError{fmt.Errorf(format, args...), ErrRefused}
}

// withoutPath returns the cause of a file system error.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if errors.Is(err, syscall.ENOTDIR) {
		return kindError{err, fs.ErrNotExist}
	}
	return err
}

// Read returns the whole of a target, or an error and no data. It blocks for at most
// a second while a file is being written, and three while a pipe is. It is safe for concurrent use.
func Read(ctx context.Context, target Target) Content {
	return read(ctx, target, hasWriter)
}

// writerProbe tells whether a file is open for writing, if the system lets us know.
type writerProbe func(*os.File) (writing, known bool)

func read(ctx context.Context, target Target, probe writerProbe) Content {
	deadline := time.Now().Add(writerWait)
	for {
		got := readOnce(ctx, target, probe)
		age := time.Since(got.unverifiedAt).Abs()
		wait := retryEvery
		switch {
		case errors.Is(got.Err, errWriting):
		case got.Err == nil && age < quietWait:
			wait = max(wait, quietWait-age)
		default:
			return got.Content
		}
		left := time.Until(deadline)
		if left <= 0 {
			return Content{Err: errWriting, ReadAt: got.ReadAt}
		}
		if err := sleep(ctx, min(wait, left)); err != nil {
			return Content{Err: err, ReadAt: got.ReadAt}
		}
	}
}

// readAttempt is the result of one attempt to read a target.
type readAttempt struct {
	Content
	probe         writerProbe
	noPipeTimeout bool
	// checked is the file that a guard has passed, and nil without a guard.
	checked fs.FileInfo
	// unverifiedAt is the latest modification among the files that may have a writer
	// for all the system would tell. It is zero if no file has one.
	unverifiedAt time.Time
}

func readOnce(ctx context.Context, target Target, probe writerProbe) readAttempt {
	start := time.Now()
	got := readAttempt{probe: probe, noPipeTimeout: target.NoPipeTimeout}
	if target.Dir {
		got.Files, got.Err = got.folder(ctx, target)
		got.Versioned = versioned(target.Path)
	} else {
		got.Data, got.Err = got.guardedFile(ctx, target)
	}
	if got.Err != nil {
		got = readAttempt{Content: Content{Err: withoutPath(got.Err)}}
	}
	got.ReadAt = start
	return got
}

// open neither waits for a pipe's writer nor adopts a terminal.
func open(path string) (*os.File, fs.FileInfo, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	switch {
	case errors.Is(err, syscall.EAGAIN): // a file server holds a write lease
		return nil, nil, errWriting
	case errors.Is(err, syscall.ENXIO):
		return nil, nil, refuse("a socket or an absent device, not a file")
	case err != nil:
		return nil, nil, err
	}
	info, err := file.Stat()
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

func (r *readAttempt) guardedFile(ctx context.Context, target Target) (data []byte, err error) {
	r.checked, err = checkOwners(target)
	if err != nil {
		return nil, err
	}
	return r.file(ctx, target.Path)
}

func (r *readAttempt) file(ctx context.Context, path string) ([]byte, error) {
	file, before, err := open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	switch {
	case r.checked != nil && !os.SameFile(r.checked, before): // replaced since the check
		return nil, errWriting
	case before.IsDir():
		return nil, refuse("a folder, not a file")
	case !before.Mode().IsRegular():
		return r.stream(ctx, file, before.Mode())
	case before.Size() > limit.FileBytes:
		return nil, errTooLarge
	}
	data := bytes.NewBuffer(make([]byte, 0, before.Size()+bytes.MinRead))
	if err := readRest(data, file); err != nil {
		return nil, err
	}
	// A writer that overlapped the read either still has the file open or has changed its size or times.
	writing, known := r.probe(file)
	after, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if writing || !sameVersion(before, after) {
		return nil, errWriting
	}
	if !known && after.ModTime().After(r.unverifiedAt) {
		r.unverifiedAt = after.ModTime()
	}
	return data.Bytes(), nil
}

// ReadAll reads a stream to its end, within the limit for a file.
func ReadAll(stream io.Reader) Content {
	var data bytes.Buffer
	if err := readRest(&data, stream); err != nil {
		return Content{Err: withoutPath(err)}
	}
	return Content{Data: data.Bytes()}
}

func readRest(data *bytes.Buffer, file io.Reader) error {
	_, err := data.ReadFrom(io.LimitReader(file, int64(limit.FileBytes+1-data.Len())))
	if data.Len() > limit.FileBytes {
		return errTooLarge
	}
	return err
}

// stream reads a pipe or a device to its end.
func (r *readAttempt) stream(ctx context.Context, file *os.File, mode fs.FileMode) ([]byte, error) {
	var data bytes.Buffer
	deadline := time.Now().Add(streamWait)
	for r.noPipeTimeout || time.Now().Before(deadline) {
		// A file that takes no deadline answers EAGAIN instead.
		_ = file.SetReadDeadline(time.Now().Add(retryEvery))
		err := readRest(&data, file)
		switch {
		case err == nil && data.Len() == 0 && mode&fs.ModeNamedPipe != 0:
			return nil, refuse("an empty pipe with no writer")
		case errors.Is(err, os.ErrDeadlineExceeded):
			err = ctx.Err()
		case errors.Is(err, syscall.EAGAIN):
			err = sleep(ctx, retryEvery)
		default:
			return data.Bytes(), err
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, refuse("a pipe or device that did not end within %v", streamWait)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
