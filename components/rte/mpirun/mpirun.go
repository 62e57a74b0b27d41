// Package mpirun joins a job that Open MPI's mpirun started.
//
// It takes the rank from mpirun's variables and does not speak PMIx, so the ranks exchange their
// addresses by themselves: on one host without any setting, and across hosts in the shared folder that
// rte_base_meeting_folder names. That needs Linux.
package mpirun

import (
	"context"

	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/components/rte/internal/exchange"
	"github.com/mca/mca/components/rte/internal/identity"
	"github.com/mca/mca/components/rte/internal/session"
	"github.com/mca/mca/framework"
)

// Component is rte/mpirun.
var Component = rte.Framework.Component("mpirun", 40, open).Params(exchange.Folder, session.Timeout, session.Secret).Version("1.0.0").CheckpointReady()

func open(_ context.Context, h *framework.Host) (rte.Launcher, error) {
	place, err := identity.Mpirun.Read()
	if err != nil {
		return nil, err
	}
	here, err := identity.Number("OMPI_COMM_WORLD_LOCAL_SIZE", 1, place.Size)
	if err != nil {
		return nil, err
	}
	return exchange.Open(h, place, here == place.Size)
}
