// Package launch starts the ranks of a job on this host, and serves PMI-1 to them.
package launch

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/mca/mca/components/rte/internal/identity"
)

// MaxRanks is the most ranks that [Run] starts.
const MaxRanks = 4096

// A Job says what to start.
type Job struct {
	_ struct{}

	// Ranks is the number of processes, from 1 to [MaxRanks].
	Ranks int
	// Program is a path, or a name to look for in PATH.
	Program string
	// Args leaves out the program's name.
	Args []string
	// Env is the whole environment of the ranks. Nil means os.Environ().
	Env []string
	// Unbound lets every rank run on all of this process's CPUs. Otherwise each gets an even
	// share of them, if there are enough for all.
	Unbound bool
	// Stdin goes to rank 0. The other ranks read nothing, and nor does it if Stdin is nil.
	Stdin *os.File
	// Stdout and Stderr get the ranks' output by whole lines. Nil discards it. They may be the same.
	// A line of over 64 KiB is broken only if its rank pauses in it for a second.
	Stdout, Stderr io.Writer
}

// Run starts the job, and blocks until every rank has ended and its output is written. It is safe
// for concurrent use, and works only on Linux.
//
// While it runs, it passes this process's SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1 and SIGUSR2 on
// to the ranks, and SIGTSTP suspends them with it. After a rank has failed, or at a second SIGINT or
// SIGTERM, the ranks have 3 seconds to end; then they get SIGTERM, and a second later SIGKILL. When
// ctx ends they get SIGTERM at once. Each rank leads a process group, all of which is killed when
// Run returns or this process dies.
//
// The error for a failed rank names the first, and has a method ExitCode() int. That gives the
// rank's status, 128 plus the number of the signal that killed it, or as a shell does 127 for a
// program that is not there and 126 for one that cannot be run.
func Run(ctx context.Context, job Job) error {
	if job.Ranks < 1 || job.Ranks > MaxRanks {
		return fmt.Errorf("want from 1 to %d ranks, not %d", MaxRanks, job.Ranks)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return run(ctx, job)
}

// Launched reports whether a launcher, be it [Run] or another, started this process as a rank. The
// child of a rank that has joined its job is none. It does not block, and is safe for concurrent use.
func Launched() bool { return identity.Launched() }
