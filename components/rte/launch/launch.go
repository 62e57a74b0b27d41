// Package launch starts the ranks of a job on this host, and serves PMI-1 to them.
package launch

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/mca/mca/components/internal/control"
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
	// share of them or, if they are too few, GOMAXPROCS=1 unless Env sets that.
	Unbound bool
	// Stdin goes to rank 0. The other ranks read nothing, and nor does it if Stdin is nil.
	Stdin *os.File
	// Stdout and Stderr get the ranks' output by whole lines. Nil discards it. They may be the same.
	// A line of over 64 KiB is broken only if its rank pauses in it for a second.
	Stdout, Stderr io.Writer
	// TagOutput begins each of those lines with its rank, as in "[2] ".
	TagOutput bool
	// Profile has the ranks time their calls, and writes a table of them to Stderr at the end.
	Profile bool
	// Grace is how long ranks that were told to stop have before they are killed. Zero means 10 seconds.
	Grace time.Duration
	// Timeout, unless it is zero, is how long the job may run. The ranks are then stopped as when the context
	// ends, and the error says what each was waiting for. Its exit code is 124.
	Timeout time.Duration
}

// Run starts the job, and blocks until every rank has ended and its output is written. It is safe
// for concurrent use, and works only on Linux.
//
// While it runs, it passes this process's SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1 and SIGUSR2 on
// to the ranks, and SIGTSTP suspends them with it. When ctx ends they get SIGTERM. From then, or from
// the first SIGINT or SIGTERM, they have job.Grace to end. After a rank has failed before that, or at a
// second SIGINT or SIGTERM, they have 3 seconds; then they get SIGTERM, and a second later SIGKILL.
// No rank is killed while a checkpoint makes progress. Each rank leads a process group, all of which
// is killed when Run returns or this process dies.
//
// Ranks that have joined their job with rte_base_survive are not ended when one of them fails. A rank that a signal
// killed is then no failure of the job, if another learnt of it before it began to leave, and exited with status 0.
//
// The error for a failed job names the rank that made the others fail, and has a method ExitCode() int. That gives the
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

// Rank returns the number that a launcher gave this process, or -1 if none did or the process has joined its job.
// It does not block, and is safe for concurrent use.
func Rank() int { return identity.Rank() }

// TakeControl is for package job. It returns this rank's connection to [Run], and nil under another
// launcher or the second time. It does not block.
func TakeControl() *control.Conn { return identity.TakeControl() }
