package onesided

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/mca/mca/components/pml"
)

// A peer is the way to one rank's heap. It has memory or an endpoint, until the rank is lost.
type peer struct {
	memory []byte
	// left lies in the private area of memory. Its rank sets it before any message can say that it has left.
	left     *atomic.Uint32
	endpoint Endpoint
	lost     error
}

// leftFlagSize keeps a library's busy block out of the flag's cache line.
const leftFlagSize = 128

func mappedPeer(memory []byte, leftFlag int) *peer {
	return &peer{memory: memory, left: (*atomic.Uint32)(unsafe.Pointer(&memory[leftFlag]))}
}

// hasLeft is always false for an endpoint, whose calls report that.
func (p *peer) hasLeft() bool { return p.left != nil && p.left.Load() != 0 }

func (p *peer) apply(ctx context.Context, offset int, op Operation) (old uint64, err error) {
	if p.endpoint != nil {
		return p.endpoint.Atomic(ctx, offset, op)
	}
	return op.Apply(p.memory, offset), nil
}

func leftError(rank int) error { return &pml.PeerError{Rank: rank, Err: pml.ErrLeft} }

// markLost makes the later accesses to a rank fail. A mapped heap outlives its process, so they would
// not notice by themselves.
func (h *Heap) markLost(lost *pml.PeerError) {
	if lost.Rank != h.group.Rank() {
		h.peers[lost.Rank].Store(&peer{lost: lost})
	}
}

// connect finds the route to a rank's heap, unless it is known.
func (h *Heap) connect(ctx context.Context, rank int) error {
	select {
	case h.connecting[rank] <- struct{}{}:
		defer func() { <-h.connecting[rank] }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if h.peers[rank].Load() != nil {
		return nil
	}
	route, err := h.findRoute(ctx, rank)
	switch {
	case h.left.Load():
		return errHeapLeft
	case err != nil:
		return err
	}
	p := &peer{endpoint: route.Endpoint}
	if route.Memory != nil {
		p = mappedPeer(route.Memory, h.infos[rank].LeftFlag)
	}
	h.peers[rank].CompareAndSwap(nil, p) // it may have been lost meanwhile
	return nil
}

func (h *Heap) findRoute(ctx context.Context, rank int) (Route, error) {
	var reasons strings.Builder
	for i, name := range h.info.Components {
		if !slices.Contains(h.infos[rank].Components, name) {
			fmt.Fprintf(&reasons, "%s: that rank lacks it; ", name)
			continue
		}
		route, err := h.modules[i].Connect(ctx, rank)
		if !errors.Is(err, ErrUnreachable) {
			return route, err
		}
		fmt.Fprintf(&reasons, "%s: %v; ", name, err)
	}
	return Route{}, fmt.Errorf("the heap of %s is %w: %slet the setting onesided include messages on both ranks",
		h.roster.Describe(rank), ErrUnreachable, reasons.String())
}
