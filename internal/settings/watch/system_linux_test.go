package watch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sys/unix"
)

func TestReadRefusesWhatNeverEnds(t *testing.T) {
	t.Parallel()
	pipe := beside(saved(t), "pipe")
	must(unix.Mkfifo(pipe, 0o600))
	expectError(t, Target{Path: "/dev/zero"}, ErrRefused, "8 MiB")
	expectError(t, Target{Path: pipe}, ErrRefused, "no writer")
	expectError(t, Target{Path: pipe, Dir: true}, ErrRefused, "not a folder")
	expectError(t, Target{Path: beside(pipe), Dir: true}, ErrRefused, "not a regular file")

	silent := get(os.OpenFile(pipe, os.O_RDWR, 0))
	defer func() { must(silent.Close()) }()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got := Read(ctx, Target{Path: pipe}); !errors.Is(got.Err, context.Canceled) {
		t.Errorf("got %q after the context ended", text(got))
	}
	expectError(t, Target{Path: pipe}, ErrRefused, "did not end")
}

func TestReadSlowPipe(t *testing.T) {
	t.Parallel()
	out, in, err := os.Pipe()
	must(err)
	defer func() { must(out.Close()) }()
	go func() {
		first, rest := halves(1)
		get(in.WriteString(first))
		time.Sleep(5 * retryEvery)
		get(in.WriteString(rest))
		must(in.Close())
	}()
	if got := text(Read(t.Context(), Target{Path: fmt.Sprint("/dev/fd/", out.Fd())})); got != body(1) {
		t.Errorf("got %q", got)
	}
}

func TestRefusedFileIsDeliveredAndRecovers(t *testing.T) {
	t.Parallel()
	path := saved(t)
	r := start(t, asOwner, Target{Path: path})
	must(unix.Mkfifo(beside(path, "pipe"), 0o600))
	must(os.Rename(beside(path, "pipe"), path))
	r.expect("error: an empty pipe with no writer", body(1))
	replace(path, 2)
	r.expect(body(2), "error: an empty pipe with no writer")
}

func TestUnreadableForAWhile(t *testing.T) {
	t.Parallel()
	path := saved(t)
	r := start(t, asOwner, Target{Path: path})
	relink(path, path) // a loop is unreadable even to root
	unreadable := "error: " + unix.ELOOP.Error()
	r.expect(unreadable, body(1))
	replace(path, 2)
	r.expect(body(2), unreadable)
}

func TestCloseReleasesDescriptors(t *testing.T) {
	path := saved(t)
	count := func() int { return len(get(os.ReadDir("/proc/self/fd"))) }
	before := count()
	New([]Target{{Path: path}, {Path: beside(path), Dir: true}}, zerolog.Nop()).Close()
	if after := count(); after != before {
		t.Errorf("%d descriptors became %d", before, after)
	}
}

// BenchmarkBusyFolder reports the processor time of a busy folder's writer, alone and with an idle watcher.
func BenchmarkBusyFolder(b *testing.B) {
	used := func() time.Duration {
		var usage unix.Rusage
		must(unix.Getrusage(unix.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	for _, name := range []string{"alone", "watched"} {
		b.Run(name, func(b *testing.B) {
			path := saved(b)
			if name == "watched" {
				start(b, asOwner, Target{Path: path})
			}
			defer keepWriting(beside(path, "noise"), new(atomic.Int64))()
			before := used()
			for b.Loop() {
				time.Sleep(time.Second)
			}
			b.ReportMetric(100*float64(used()-before)/float64(b.Elapsed()), "%cpu")
		})
	}
}
