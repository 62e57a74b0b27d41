// Package exchange carries the exchanges of ranks whose launcher gives them only their identity.
// Rank 0 collects each round and hands it out: through a socket without a file on one host, or
// through files in a shared folder.
package exchange

import (
	"fmt"
	"time"

	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/components/rte/internal/identity"
	"github.com/mca/mca/components/rte/internal/session"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// Folder is a parameter of the components that call Open, as is [session.Timeout].
var Folder = config.New("rte_base_meeting_folder", "",
	"a folder that all hosts share, in which the ranks of mpirun or plain srun meet; one host needs none").Level(2)

type setup struct {
	identity.Place
	folder  string
	timeout time.Duration
}

// Open returns the launcher for place, which the host will close. It contacts nobody.
func Open(h *framework.Host, place identity.Place, oneHost bool) (rte.Launcher, error) {
	p := setup{Place: place, folder: Folder.Get(h.Snapshot()), timeout: session.Timeout.Get(h.Snapshot())}
	if !oneHost && p.folder == "" {
		return nil, fmt.Errorf("this job spans several hosts and its launcher exchanges no addresses: set %s to a folder "+
			"that they all share, or use a PMI-1 launcher (srun --mpi=pmi2, mpiexec.hydra)", Folder.Name())
	}
	connect, err := p.prepare()
	if err != nil {
		return nil, err
	}
	s := session.New(place, connect)
	h.OnClose(s.Close)
	return s, nil
}
