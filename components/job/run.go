package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/mca/mca/components/rte/inprocess"
	"github.com/mca/mca/components/rte/launch"
	"github.com/mca/mca/framework"
)

// Run runs body on every rank of a job, and blocks until it is over.
//
// Under a launcher, or if ranks is at most 1, it joins as [Join] does, calls body and leaves.
// If body fails or panics, it closes without leaving, so that the other ranks fail too.
//
// Otherwise it starts that many copies of this program on this host, with the same arguments, and
// does not call body itself. What the program does before and after Run thus happens in this
// process as well as in each rank. If a rank fails, the error has a method ExitCode() int.
func Run(ctx context.Context, ranks int, opts framework.Options, body func(context.Context, *Job) error, more ...*framework.Component) error {
	if ranks <= 1 || launch.Launched() {
		return runRank(ctx, opts, body, more)
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	return launch.Run(ctx, launch.Job{
		Ranks: ranks, Program: program, Args: os.Args[1:],
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	})
}

func runRank(ctx context.Context, opts framework.Options, body func(context.Context, *Job) error, more []*framework.Component) (err error) {
	j, err := Join(ctx, opts, more...)
	if err != nil {
		return err
	}
	defer func() {
		if closeErr := j.runtime.Close(ctx); closeErr != nil && !errors.Is(err, closeErr) {
			err = errors.Join(err, closeErr)
		}
	}()
	if err := body(ctx, j); err != nil {
		return err
	}
	return j.Leave(ctx)
}

var errExited = errors.New("its goroutine exited")

// RunInProcess is [Run] for tests: each rank is a goroutine of this process, with a runtime of its
// own and the real transports. The first failure ends the context of the other ranks, and is
// returned once they have all ended.
func RunInProcess(ctx context.Context, ranks int, opts framework.Options, body func(context.Context, *Job) error, more ...*framework.Component) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		running sync.WaitGroup
		failing sync.Once
		first   error
	)
	failures := make([]error, max(ranks, 1))
	for rank, launcher := range inprocess.Ranks(len(failures)) {
		note := func(err error) {
			if err != nil && failures[rank] == nil {
				failures[rank] = fmt.Errorf("rank %d: %w", rank, err)
				failing.Do(func() { first = failures[rank] })
				cancel()
			}
		}
		// The cause is noted before the rank closes, which the others would report as their own failure.
		noted := func(ctx context.Context, j *Job) error {
			err := errExited // stands if body calls testing.T.Fatal
			defer func() { note(err) }()
			err = body(ctx, j)
			return err
		}
		running.Go(func() { note(runRank(ctx, opts, noted, append(slices.Clip(more), launcher))) })
	}
	running.Wait()
	// A rank that fails in Join has closed by the time it returns, so a peer may have spoken first.
	if peer, ok := errors.AsType[*PeerError](first); ok && !errors.Is(peer, ErrLeft) && uint(peer.Rank) < uint(len(failures)) {
		return cmp.Or(failures[peer.Rank], first)
	}
	return first
}
