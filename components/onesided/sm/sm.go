// Package sm ("shared memory") is the onesided component for the ranks of one host. It maps the other
// rank's heap, so that an access is a plain copy or one instruction of the processor.
package sm

import (
	"context"
	"errors"
	"fmt"

	"github.com/rs/zerolog"

	"github.com/mca/mca/components/memheap"
	"github.com/mca/mca/components/onesided"
	"github.com/mca/mca/framework"
)

// Component is onesided/sm.
var Component = onesided.Framework.Component("sm", 60, open).Version("1.0.0").CheckpointReady()

type provider struct{ log *zerolog.Logger }

func open(_ context.Context, h *framework.Host) (onesided.Provider, error) {
	return provider{h.Logger()}, nil
}

func (provider) Name() string { return "sm" }

func (p provider) Open(s onesided.Setup) (onesided.Module, error) { return module{s, p.log}, nil }

type module struct {
	onesided.Setup
	log *zerolog.Logger
}

func (m module) Connect(ctx context.Context, rank int) (onesided.Route, error) {
	if !m.Roster.Local(rank) {
		return onesided.Route{}, fmt.Errorf("%w on another host, or in another network namespace", onesided.ErrUnreachable)
	}
	key, err := m.Key(ctx, rank)
	if err != nil {
		return onesided.Route{}, err
	}
	memory, err := m.Window.Attach(key)
	if err != nil && !errors.Is(err, memheap.ErrClosed) {
		m.log.Warn().Err(err).Int("peer", rank).Msg("cannot map the heap of a rank on this host, so accesses to it will be slower")
		err = fmt.Errorf("%w: %w", onesided.ErrUnreachable, err)
	}
	return onesided.Route{Memory: memory}, err
}

// Fence has nothing to wait for, as a put to a mapped heap is done when it returns.
func (module) Fence(context.Context) error { return nil }
