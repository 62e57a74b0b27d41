// Package exchange carries the exchanges of ranks whose launcher gives them at most their identity.
// Rank 0 collects each round and hands it out: over the connections of a [Network], or through files
// in a shared folder.
package exchange

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/components/rte/internal/identity"
	"github.com/mca/mca/components/rte/internal/session"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// Folder is a parameter of the components that call Open, as are [session.Timeout] and [session.Secret].
var Folder = config.New("rte_base_meeting_folder", "",
	"a folder that all hosts share, in which the ranks of mpirun or plain srun meet; one host needs none").Level(2)

type setup struct {
	identity.Place
	timeout time.Duration
	log     *zerolog.Logger
}

func newSetup(h *framework.Host, place identity.Place) setup {
	return setup{Place: place, timeout: session.Timeout.Get(h.Snapshot()), log: h.Logger()}
}

// Open returns the launcher for a place that mpirun or srun gave, which the host will close. It contacts nobody.
func Open(h *framework.Host, place identity.Place, oneHost bool) (rte.Launcher, error) {
	folder, secret := Folder.Get(h.Snapshot()), session.Secret.Get(h.Snapshot())
	if !oneHost && folder == "" {
		return nil, fmt.Errorf("this job spans several hosts and its launcher exchanges no addresses: set %s to a folder "+
			"that they all share, or use a PMI-1 launcher (srun --mpi=pmi2, mpiexec.hydra)", Folder.Name())
	}
	connect, err := newSetup(h, place).underLauncher(folder, strings.TrimSpace(secret) != "")
	if err != nil {
		return nil, err
	}
	s := session.New(place, session.Sealed(connect, place, secret))
	h.OnClose(s.Close)
	return s, nil
}

// OpenOver is [Open] for ranks without a launcher, which reach rank 0 over network.
func OpenOver(h *framework.Host, place identity.Place, network Network) rte.Launcher {
	p := newSetup(h, place)
	s := session.New(place, func(ctx context.Context, _ func()) (session.Conn, error) { return p.connect(ctx, network) })
	h.OnClose(s.Close)
	return s
}
