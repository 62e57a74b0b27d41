// Package lines merges the output of many processes without mixing their lines.
package lines

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// bufferSize is the most that is kept of one stream. A longer line passes through in parts,
	// while the other streams wait.
	bufferSize = 64 << 10
	// longLineWait ends that wait, since the line's writer may itself be waiting for one of theirs.
	longLineWait = time.Second
)

// A Forwarder copies from pipes to a stdout and a stderr. It is not safe for concurrent use.
type Forwarder struct {
	stdout, stderr *sink
	pipes          []*os.File
	copiers        sync.WaitGroup
}

type sink struct {
	mu sync.Mutex
	to io.Writer
	// unfinished is the pipe whose line the last write left open.
	unfinished *os.File
	err        error
}

// NewForwarder returns a forwarder to the two writers. A nil one discards.
func NewForwarder(stdout, stderr io.Writer) *Forwarder {
	f := &Forwarder{stdout: &sink{to: stdout}, stderr: &sink{to: stderr}}
	if same(stdout, stderr) {
		f.stderr = f.stdout
	}
	return f
}

func same(a, b io.Writer) bool {
	fileA, _ := a.(*os.File)
	fileB, _ := b.(*os.File)
	infoA, errA := fileA.Stat()
	infoB, errB := fileB.Stat()
	if errA == nil && errB == nil {
		return os.SameFile(infoA, infoB)
	}
	return a != nil && reflect.ValueOf(a).Comparable() && a == b
}

// Pipes returns the ends to which one process writes. The caller closes them. If their writer
// fails, writing to them does too, as in a shell's pipeline. The tag is put before each line.
func (f *Forwarder) Pipes(tag string) (stdout, stderr *os.File, err error) {
	stdout, err = f.pipe(f.stdout, tag)
	if err != nil {
		return nil, nil, err
	}
	stderr, err = f.pipe(f.stderr, tag)
	if err != nil {
		stdout.Close()
		return nil, nil, err
	}
	return stdout, stderr, nil
}

func (f *Forwarder) pipe(to *sink, tag string) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	f.pipes = append(f.pipes, r)
	f.copiers.Go(func() {
		defer r.Close()
		to.copy(&source{pipe: r, tag: tag})
	})
	return w, nil
}

// Finish blocks until what is now in the pipes is written, but does not wait for them to close: a
// daemon may hold one for ever. It returns a writer's error, unless that is only a closed pipe.
func (f *Forwarder) Finish() error {
	for _, pipe := range f.pipes {
		_ = pipe.SetReadDeadline(time.Now()) // fails for one that has ended
	}
	f.copiers.Wait()
	if err := cmp.Or(f.stdout.err, f.stderr.err); err != nil && !errors.Is(err, syscall.EPIPE) {
		return fmt.Errorf("writing the ranks' output: %w", err)
	}
	return nil
}

// Stderr returns the writer for what the caller has to add after Finish, at the start of a line.
func (f *Forwarder) Stderr() io.Writer {
	if f.stderr.to == nil {
		return io.Discard
	}
	if f.stderr.unfinished != nil {
		f.stderr.unfinished = nil
		_, _ = f.stderr.to.Write([]byte{'\n'}) // the caller's write fails too
	}
	return f.stderr.to
}

// A source reads a pipe to its end, or to the end of what it holds once its deadline has passed.
type source struct {
	pipe *os.File
	rest io.Reader
	tag  string
}

func (s *source) Read(p []byte) (int, error) {
	if s.rest != nil {
		return s.rest.Read(p)
	}
	n, err := s.pipe.Read(p)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	held, err := unix.IoctlGetUint32(int(s.pipe.Fd()), unix.TIOCINQ)
	s.rest = io.LimitReader(s.pipe, int64(held))
	return 0, errors.Join(err, s.pipe.SetReadDeadline(time.Time{}))
}

func (s *sink) copy(from *source) {
	buffer := make([]byte, 0, bufferSize)
	// keep runs while this stream keeps its turn in the middle of a long line.
	var keep *time.Timer
	for {
		n, err := from.Read(buffer[len(buffer):cap(buffer)])
		buffer = buffer[:len(buffer)+n]
		end := len(buffer)
		if newline := bytes.LastIndexByte(buffer[end-n:], '\n'); newline >= 0 && err == nil {
			end += newline + 1 - n
		} else if err == nil && end < bufferSize && keep == nil {
			continue
		}
		if keep == nil || !keep.Stop() {
			s.mu.Lock()
		}
		written := s.write(from, buffer[:end])
		keep = nil
		if written && err == nil && s.unfinished == from.pipe {
			keep = time.AfterFunc(longLineWait, s.mu.Unlock)
		} else {
			s.mu.Unlock()
		}
		if !written || err != nil {
			return
		}
		buffer = buffer[:copy(buffer, buffer[end:])]
	}
}

func (s *sink) write(from *source, text []byte) bool {
	if s.to == nil || len(text) == 0 {
		return true
	}
	if s.err == nil && s.unfinished != nil && s.unfinished != from.pipe {
		_, s.err = s.to.Write([]byte{'\n'})
	}
	if s.err == nil {
		_, s.err = s.to.Write(tagged(text, from.tag, s.unfinished == from.pipe))
	}
	s.unfinished = nil
	if text[len(text)-1] != '\n' {
		s.unfinished = from.pipe
	}
	return s.err == nil
}

// tagged puts the tag before each line of text, except a first one that continues an earlier write.
func tagged(text []byte, tag string, continued bool) []byte {
	if tag == "" {
		return text
	}
	var result []byte
	for line := range bytes.Lines(text) {
		if !continued {
			result = append(result, tag...)
		}
		result, continued = append(result, line...), false
	}
	return result
}
