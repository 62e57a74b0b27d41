// Package pmi joins a job through PMI-1, version 1 of the Process Management Interface. mca run, MPICH's
// mpiexec.hydra, srun --mpi=pmi2 and Flux serve that protocol on the socket that PMI_FD names.
//
// The first Exchange takes the socket and removes PMI_FD from the environment, so that the
// process's children are no ranks of its job.
package pmi

import (
	"context"
	"errors"
	"fmt"

	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/components/rte/internal/identity"
	"github.com/mca/mca/components/rte/internal/session"
	"github.com/mca/mca/framework"
)

// Component is rte/pmi.
var Component = rte.Framework.Component("pmi", 60, open).Params(session.Timeout, session.Secret).Version("1.0.0").CheckpointReady()

func open(_ context.Context, h *framework.Host) (rte.Launcher, error) {
	place, socket, err := identity.PMI()
	if errors.Is(err, identity.ErrNoSocket) {
		h.Logger().Warn().Msg("PMI_FD " + identity.ErrNoSocket.Error() + ", so it is ignored; a wrapper that starts a rank must leave it open")
	}
	if err != nil {
		return nil, err
	}
	connect := func(ctx context.Context, lose func()) (session.Conn, error) {
		if err := identity.Join(); err != nil {
			return nil, err
		}
		conn, err := takeSocket(socket)
		if err != nil {
			return nil, fmt.Errorf("PMI_FD=%d: %w", socket, err)
		}
		return dial(ctx, conn, place, session.Timeout.Get(h.Snapshot()), lose)
	}
	s := session.New(place, session.Sealed(connect, place, session.Secret.Get(h.Snapshot())))
	h.OnClose(s.Close)
	return s, nil
}
