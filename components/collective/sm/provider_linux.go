package sm

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/rs/zerolog"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/collective"
	"github.com/mca/mca/components/collective/tuned"
	"github.com/mca/mca/components/rte/agree"
	"github.com/mca/mca/framework"
)

type settings struct{ SlotSize, MaxSize, MaxSwapSize int }

type provider struct {
	settings   json.RawMessage
	transports framework.Ref[[]btl.Transport]
	log        *zerolog.Logger
}

func open(_ context.Context, h *framework.Host) (collective.Provider, error) {
	s := h.Snapshot()
	encoded, err := json.Marshal(settings{int(slotSize.Get(s)), int(maxSize.Get(s)), int(maxSwapSize.Get(s))})
	return &provider{encoded, btl.Framework.Ref(h), h.Logger()}, err
}

func (p *provider) Offer() collective.Offer {
	selected := false
	_ = p.transports.Use(func(active []btl.Transport) error { // it fails only if there is none
		selected = slices.ContainsFunc(active, func(t btl.Transport) bool { return t.Name() == "sm" })
		return nil
	})
	return collective.Offer{Name: "sm", Withdrawn: !selected, Settings: p.settings}
}

func (p *provider) Open(ctx context.Context, s collective.Setup) (collective.Module, error) {
	g := s.Group
	if len(s.LocalRanks()) < g.Size() {
		return nil, nil
	}
	var agreed settings
	if err := json.Unmarshal(s.Settings, &agreed); err != nil {
		return nil, err
	}
	slots, err := openSlots(ctx, g, agreed.SlotSize)
	if agree.AllKnow(err) {
		p.log.Info().Err(err).Msg("a group cannot share memory, and takes the next component")
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	next, err := s.OpenNext(ctx)
	if err != nil {
		return nil, err
	}
	return &module{slots: slots, settings: agreed, next: tuned.OrDefault(next, g), order: collective.TreeOf(g.Size())}, nil
}
