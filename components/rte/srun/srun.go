// Package srun joins a job that Slurm's srun started without --mpi=pmi2.
//
// It takes the rank from srun's variables. The ranks then exchange their addresses by themselves: on
// one host without any setting, and across hosts in the shared folder that rte_base_meeting_folder
// names. That needs Linux.
package srun

import (
	"context"
	"os"
	"strings"

	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/components/rte/internal/exchange"
	"github.com/mca/mca/components/rte/internal/identity"
	"github.com/mca/mca/components/rte/internal/session"
	"github.com/mca/mca/framework"
)

// Component is rte/srun.
var Component = rte.Framework.Component("srun", 20, open).Params(exchange.Folder, session.Timeout, session.Secret).Version("1.0.0").CheckpointReady()

func open(_ context.Context, h *framework.Host) (rte.Launcher, error) {
	place, err := identity.Srun.Read()
	if err != nil {
		return nil, err
	}
	// Several hosts are spelled a,b or node[1-4].
	oneHost := !strings.ContainsAny(os.Getenv("SLURM_STEP_NODELIST"), ",[")
	if os.Getenv("SLURM_STEP_NUM_NODES") != "" {
		hosts, err := identity.Number("SLURM_STEP_NUM_NODES", 1, identity.MaxRanks)
		if err != nil {
			return nil, err
		}
		oneHost = hosts == 1
	}
	return exchange.Open(h, place, oneHost)
}
