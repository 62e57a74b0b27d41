package job

import (
	"context"
	"errors"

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
	return launch.Self(ctx, ranks)
}

func runRank(ctx context.Context, opts framework.Options, body func(context.Context, *Job) error, more []*framework.Component) (err error) {
	j, err := Join(ctx, opts, more...)
	if err != nil {
		return err
	}
	defer func() {
		closeErr := j.runtime.Close(ctx)
		if closeErr != nil && !errors.Is(err, closeErr) {
			err = errors.Join(err, closeErr)
		}
	}()
	if err := body(ctx, j); err != nil {
		return err
	}
	return j.Leave(ctx)
}
