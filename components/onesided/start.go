package onesided

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mca/mca/components/collective"
	"github.com/mca/mca/components/memheap"
	"github.com/mca/mca/components/rte/agree"
	"github.com/mca/mca/config"
)

// heapInfo is what a rank tells the others of its heap.
type heapInfo struct {
	Layout heapLayout
	// LeftFlag is the offset of peer.left.
	LeftFlag int
	// Components are those of Framework, the highest priority first.
	Components []string
	// WantsKeys says that the rank takes all keys at the start, and will ask for none.
	WantsKeys bool
}

// A heapLayout must be the same on all ranks, or the same calls would give different offsets.
type heapLayout struct {
	Allocator string
	Size      int
}

func differentLayouts(first heapLayout, rank int, other heapLayout) error {
	if other.Allocator != first.Allocator {
		return fmt.Errorf("%w: rank 0 has the allocator %s, and rank %d has %s; set memheap alike on all ranks",
			collective.ErrMismatch, first.Allocator, rank, other.Allocator)
	}
	return fmt.Errorf("%w: rank 0 has a heap of %v, and rank %d one of %v; set memheap_base_size alike on all ranks",
		collective.ErrMismatch, config.Size(first.Size), rank, config.Size(other.Size))
}

// sentinels are the causes that a program may branch on, so every rank must see them.
var sentinels = []error{memheap.ErrNoSpace, ErrUnreachable}

// start opens the heaps and tells each rank of the others'. After an error it can be called again.
func (h *Heap) start(ctx context.Context) error {
	if h.started {
		return nil
	}
	failure := h.open(ctx)
	infos, err := agree.Gather(ctx, h.group, h.info, failure, sentinels...)
	if err != nil {
		return err
	}
	var layouts []heapLayout
	for _, info := range infos {
		layouts = append(layouts, info.Layout)
	}
	if err := agree.Same(layouts, differentLayouts); err != nil {
		return err
	}
	h.infos = infos
	if slices.ContainsFunc(infos, func(info heapInfo) bool { return info.WantsKeys }) {
		err = h.exchangeKeys(ctx)
	}
	h.started = err == nil
	return err
}

// exchangeKeys gives all keys to the ranks that want them, and has those map their host's heaps.
func (h *Heap) exchangeKeys(ctx context.Context) error {
	keys, err := agree.Gather(ctx, h.group, h.window.Key(), nil)
	if err != nil {
		return err
	}
	if h.info.WantsKeys {
		for rank, key := range keys {
			h.keys.set(rank, key)
		}
	}
	var failure error
	if h.window.AttachesAtStart() {
		for _, rank := range h.roster.LocalRanks() {
			failure = cmp.Or(failure, h.connect(ctx, rank))
		}
	}
	return agree.Succeeded(ctx, h.group, failure, sentinels...)
}

// open goes on from where an earlier call failed.
func (h *Heap) open(ctx context.Context) error {
	parts, err := h.openParts(ctx)
	if err == nil && h.window == nil {
		err = h.share(parts.Heap, parts.Allocator)
	}
	if err != nil {
		return err
	}
	setup := Setup{Roster: h.roster, Window: h.window, Segments: h.own.Segments(), Key: h.keys.get}
	for _, provider := range parts.Providers[len(h.modules):] {
		module, err := provider.Open(setup)
		if err != nil {
			return fmt.Errorf("%s/%s: %w", Framework.Name(), provider.Name(), err)
		}
		h.modules = append(h.modules, module)
		h.info.Components = append(h.info.Components, provider.Name())
	}
	return nil
}

// share makes this rank's heap one that others can map.
func (h *Heap) share(own memheap.Heap, allocator string) error {
	flag, err := own.PrivateAlloc(leftFlagSize)
	if err != nil {
		return err
	}
	if err := own.Clear(flag); err != nil {
		return errors.Join(err, own.PrivateFree(flag))
	}
	window, err := own.Share(len(h.roster.LocalRanks())-1, h.Leave)
	if err == nil {
		err = h.keys.serve(window.Key())
	}
	if err != nil {
		return errors.Join(err, own.PrivateFree(flag))
	}
	leftFlag, _ := own.Offset(flag)
	h.own, h.window = own, window
	h.info = heapInfo{
		Layout: heapLayout{allocator, own.Size()}, LeftFlag: leftFlag,
		WantsKeys: window.AttachesAtStart() || h.keys.messenger == nil,
	}
	for range h.group.Size() {
		h.connecting = append(h.connecting, make(chan struct{}, 1))
	}
	h.peers[h.group.Rank()].Store(mappedPeer(window.Own(), leftFlag))
	return nil
}
