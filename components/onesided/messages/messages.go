// Package messages is the onesided component that works over any transport. Each access is an active
// message, which the other rank's point-to-point messaging layer (pml) applies to its heap on arrival.
package messages

import (
	"context"
	"fmt"

	"github.com/mca/mca/components/memheap"
	"github.com/mca/mca/components/onesided"
	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/framework"
)

// Component is onesided/messages. It needs the heap so that it closes first.
var Component = onesided.Framework.Component("messages", 20, open).
	Needs(pml.Framework, memheap.Framework).
	Version("1.0.0").
	CheckpointReady()

type provider struct{ messenger pml.ActiveMessenger }

func open(_ context.Context, h *framework.Host) (onesided.Provider, error) {
	if _, err := memheap.Framework.From(h); err != nil {
		return nil, err
	}
	messenger, err := pml.Framework.From(h)
	if err != nil {
		return nil, err
	}
	active, ok := messenger.(pml.ActiveMessenger)
	if !ok {
		return nil, fmt.Errorf("%w: the pml carries no active messages", framework.ErrUnavailable)
	}
	// A closed heap reads as zeros, which no other rank may take for its contents.
	h.OnClose(func(context.Context) error {
		active.StopHandling()
		return nil
	})
	return provider{active}, nil
}

func (provider) Name() string { return "messages" }

func (p provider) Open(s onesided.Setup) (onesided.Module, error) {
	target := &target{window: s.Window, segments: s.Segments}
	for id, handler := range map[pml.HandlerID]pml.Handler{putHandler: target.put, getHandler: target.get, atomicHandler: target.atomic} {
		if err := p.messenger.Handle(id, handler); err != nil {
			return nil, err
		}
	}
	return module(p), nil
}

type module struct{ messenger pml.ActiveMessenger }

func (m module) Connect(_ context.Context, rank int) (onesided.Route, error) {
	return onesided.Route{Endpoint: endpoint{m.messenger, rank}}, nil
}

func (m module) Fence(ctx context.Context) error { return m.messenger.Confirm(ctx) }
