package job

import (
	"context"
	"errors"

	"github.com/mca/mca/components/rte/address"
	"github.com/mca/mca/components/rte/launch"
	"github.com/mca/mca/framework"
)

// Run runs body on every rank of a job, and blocks until it is over.
//
// Under a launcher, with rte_address_coordinator set, or if ranks is at most 1, it joins as [Join] does, calls body and leaves.
// If body fails or panics, it closes without leaving, so that the other ranks fail too.
//
// Otherwise it starts that many copies of this program on this host, with the same arguments, and
// does not call body itself. What the program does before and after Run thus happens in this
// process as well as in each rank. If ranks fail, the error names the one that made the others fail,
// and has a method ExitCode() int. When ctx ends, the ranks get SIGTERM and have rte_base_grace to end.
func Run(ctx context.Context, ranks int, opts framework.Options, body func(context.Context, *Job) error, more ...*framework.Component) error {
	if ranks <= 1 || launch.Launched() {
		return runRank(ctx, launch.Rank(), opts, body, more)
	}
	// The ranks report what is wrong with the settings.
	settings, err := framework.Load(ctx, opts, append(Components(), more...)...)
	if err != nil {
		return err
	}
	if address.Configured(settings.Snapshot) {
		return runRank(ctx, -1, opts, body, more)
	}
	return launch.Self(ctx, ranks, settings.Snapshot)
}

func runRank(ctx context.Context, rank int, opts framework.Options, body func(context.Context, *Job) error, more []*framework.Component) (err error) {
	j, err := join(ctx, rank, opts, more)
	if err != nil {
		return err
	}
	defer func() {
		j.announceEnd(err)
		closeErr := j.close(ctx)
		if closeErr != nil && !errors.Is(err, closeErr) {
			err = errors.Join(err, closeErr)
		}
	}()
	if err := body(ctx, j); err != nil {
		return err
	}
	return j.Leave(ctx)
}
