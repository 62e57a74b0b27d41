package memheap

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/rs/zerolog"

	"github.com/mca/mca/components/memheap/internal/region"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

var errOutside = fmt.Errorf("%w: the slice has been freed, or is outside the heap", ErrNotAllocated)

const (
	privateSize  = region.HugePageSize
	minAlignment = 8
)

// area is the part of the mapping that one allocator manages.
type area struct {
	Allocator
	name  string
	start int
	// advice ends the error for a block that does not fit.
	advice string
}

type heap struct {
	logger        *zerolog.Logger
	verbosity     func() config.Verbosity
	attachAtStart bool
	spacing       int
	segments      SegmentMap

	mu            sync.Mutex
	region        *region.Region // nil once closed
	views         *blockViews
	user, private area
	windows       []*window
}

func mapHeap(size int, mode region.Mode, newAllocator func(size int) Allocator, host *framework.Host) (*heap, error) {
	logger := host.Logger()
	user := newAllocator((size + region.HugePageSize - 1) &^ (region.HugePageSize - 1))
	private := newAllocator(privateSize)
	mapped, err := region.Map(user.Size()+private.Size(), mode)
	if err != nil {
		return nil, err
	}
	segments := SegmentMap{
		{Name: "user", Size: user.Size(), Symmetric: true, HugePages: mapped.Huge, Pinned: mapped.Pinned},
		{Name: "private", Offset: user.Size(), Size: private.Size(), HugePages: mapped.Huge, Pinned: mapped.Pinned},
	}
	for _, s := range segments {
		logger.Info().Str("segment", s.Name).Int("offset", s.Offset).Int("size", s.Size).
			Bool("huge_pages", s.HugePages).Bool("pinned", s.Pinned).Msg("segment mapped")
	}
	return &heap{
		logger:    logger,
		verbosity: host.Verbosity,
		segments:  segments,
		region:    mapped,
		views:     newBlockViews(mapped, logger),
		user:      area{user, "user", 0, "; raise memheap_base_size"},
		private:   area{private, "private", user.Size(), ""},
	}, nil
}

// blockEvent begins the log's line about a block. It is nil, and so does nothing, below Open MPI's level for those.
func (h *heap) blockEvent() *zerolog.Event {
	const showsBlocks = 20
	if h.verbosity() < showsBlocks {
		return nil
	}
	return h.logger.Info()
}

func (h *heap) Alloc(size int) ([]byte, error) { return h.alloc(&h.user, minAlignment, size) }

func (h *heap) Align(alignment, size int) ([]byte, error) {
	if alignment <= 0 || alignment&(alignment-1) != 0 {
		return nil, fmt.Errorf("memheap: alignment %d is not a power of two", alignment)
	}
	return h.alloc(&h.user, max(alignment, minAlignment), size)
}

func (h *heap) Free(block []byte) error { return h.free(&h.user, block) }

func (h *heap) PrivateAlloc(size int) ([]byte, error) { return h.alloc(&h.private, minAlignment, size) }

func (h *heap) PrivateFree(block []byte) error { return h.free(&h.private, block) }

func (h *heap) Size() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.user.Size()
}

func (h *heap) Segments() SegmentMap { return slices.Clone(h.segments) }

func (h *heap) IsSymmetric(b []byte) bool {
	offset, ok := h.Offset(b)
	return ok && h.segments.IsSymmetric(offset, len(b))
}

func (h *heap) Offset(b []byte) (int, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.region == nil {
		return 0, false
	}
	return h.views.offset(b)
}

func (h *heap) Clear(b []byte) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.region == nil {
		return ErrClosed
	}
	if len(b) == 0 {
		return nil
	}
	offset, ok := h.views.offset(b)
	if !ok {
		return errOutside
	}
	return h.region.Clear(offset, len(b))
}

func (h *heap) Realloc(block []byte, size int) ([]byte, error) {
	switch {
	case block == nil:
		return h.Alloc(size)
	case size == 0:
		return nil, h.Free(block)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	from, oldSize, err := h.locate(&h.user, block)
	if err != nil {
		return nil, err
	}
	if err := h.user.checkRequest(minAlignment, size); err != nil {
		return nil, err
	}
	to, ok := h.user.Realloc(from, size)
	if !ok {
		return nil, h.user.noSpace(minAlignment, size)
	}
	alignment := h.views.close(block)
	if to != from {
		copy(h.region.Bytes[to:][:size], h.region.Bytes[from:][:oldSize])
		alignment = minAlignment
	}
	h.blockEvent().Int("from", from).Int("offset", to).Int("size", size).Msg("block resized")
	return h.views.open(to, size, alignment), nil
}

func (h *heap) alloc(a *area, alignment, size int) ([]byte, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.region == nil {
		return nil, ErrClosed
	}
	if err := a.checkRequest(alignment, size); err != nil {
		return nil, err
	}
	offset, ok := a.Alloc(alignment, max(size, 1))
	if !ok {
		return nil, a.noSpace(alignment, size)
	}
	h.blockEvent().Int("offset", a.start+offset).Int("size", size).Msg("block allocated")
	return h.views.open(a.start+offset, size, alignment), nil
}

func (h *heap) free(a *area, block []byte) error {
	if block == nil {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	offset, _, err := h.locate(a, block)
	if err != nil {
		return err
	}
	h.views.close(block)
	a.Free(offset)
	h.blockEvent().Int("offset", a.start+offset).Msg("block freed")
	return nil
}

func (h *heap) close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	mapped := h.region
	if mapped == nil {
		return nil
	}
	var errs []error
	for _, w := range h.windows {
		w.closing()
		errs = append(errs, w.mapped.Close())
	}
	h.views.closeAll()
	h.region, h.windows = nil, nil
	return errors.Join(append(errs, mapped.Close())...)
}

// locate returns a live block's offset within a, and the bytes reserved for it.
func (h *heap) locate(a *area, block []byte) (offset, size int, err error) {
	if h.region == nil {
		return 0, 0, ErrClosed
	}
	offset, ok := h.views.offset(block)
	if !ok {
		return 0, 0, errOutside
	}
	size, ok = a.BlockSize(offset - a.start)
	if !ok {
		return 0, 0, fmt.Errorf("%w: none of the %s area starts at offset %d", ErrNotAllocated, a.name, offset)
	}
	return offset - a.start, size, nil
}

// checkRequest refuses what could never fit, so that no allocator's rounding overflows.
func (a *area) checkRequest(alignment, size int) error {
	if size < 0 {
		return fmt.Errorf("memheap: size %d is negative", size)
	}
	if max(size, alignment) > a.Size() {
		return a.noSpace(alignment, size)
	}
	return nil
}

func (a *area) noSpace(alignment, size int) error {
	return fmt.Errorf("%w: no room for %d bytes aligned to %d in the %s area of %v%s",
		ErrNoSpace, size, alignment, a.name, config.Size(a.Size()), a.advice)
}
