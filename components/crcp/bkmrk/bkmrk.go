// Package bkmrk ("bookmark") is the crcp component that makes checkpoints possible. It wraps the layer
// that sends and receives messages, the pml, and counts the messages to and from each other process, or rank.
//
// At a pause the ranks tell each other how many messages they have sent; such a count is a bookmark.
// Each rank then drains the messages that its program has not received yet: it takes them into its
// own memory, where a checkpoint can store them and later receives find them.
//
// It is selected only on request.
package bkmrk

import (
	"context"

	"github.com/mca/mca/components/crcp"
	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

var timing = config.New("crcp_bkmrk_timing", false, "have rank 0 log the seconds that each phase of a checkpoint or a restart takes").Level(6).Live()

// showsSettings is the verbosity from which opening logs the priority and the verbosity, as in Open MPI.
const showsSettings = 20

// Component is crcp/bkmrk.
var Component = crcp.Framework.Component("bkmrk", 20, open).
	Params(timing).
	Needs(pml.Framework, pml.Wrappers).
	OnRequest().
	Version("1.0.0").
	CheckpointReady()

func open(_ context.Context, h *framework.Host) (crcp.Coordinator, error) {
	inner, err := pml.Wrapped(h)
	if err != nil {
		return nil, err
	}
	if verbosity := h.Verbosity(); verbosity >= showsSettings {
		h.Logger().Info().Int("priority", h.Priority()).Int("verbosity", int(verbosity)).Msg("opening")
	}
	m := &messenger{
		Messenger: inner, log: h.Logger(), sendEnded: make(chan struct{}, 1),
		drained: drainedList{}, claimed: map[*replayed]struct{}{}, probes: map[*probeInProgress]struct{}{},
	}
	return &coordinator{messenger: m, host: h, turn: make(chan struct{}, 1)}, nil
}
