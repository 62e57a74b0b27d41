package memheap

import (
	"unsafe"

	"github.com/google/btree"
	"github.com/rs/zerolog"

	"github.com/mca/mca/components/memheap/internal/region"
)

// blockViews gives each block a mapping of its own, so that a slice that outlives its block faults
// and does not show the next block at that offset. The heap's lock guards it.
type blockViews struct {
	region    *region.Region
	logger    *zerolog.Logger
	byAddress *btree.BTreeG[blockView]
	warned    bool
}

type blockView struct {
	*region.View
	address           uintptr
	offset, alignment int
}

func newBlockViews(r *region.Region, logger *zerolog.Logger) *blockViews {
	const degree = 16
	byAddress := btree.NewG(degree, func(a, b blockView) bool { return a.address < b.address })
	return &blockViews{region: r, logger: logger, byAddress: byAddress}
}

// open returns the slice of a new block. If the system allows no more mappings, that is a part of
// the region, since a program may rightly have more blocks than it can have mappings.
func (v *blockViews) open(offset, size, alignment int) []byte {
	capacity := max(size, 1) // a slice without any forgets its address
	view, err := v.region.View(offset, capacity, alignment)
	if err != nil {
		if !v.warned {
			v.logger.Warn().Err(err).Msg("further blocks will not fault when they are touched after being freed")
		}
		v.warned = true
		return v.region.Bytes[offset:][:size:capacity]
	}
	v.byAddress.ReplaceOrInsert(blockView{view, address(view.Bytes), offset, alignment})
	return view.Bytes[:size]
}

// close makes a block's slice fault, and returns the alignment that it was opened with.
func (v *blockViews) close(block []byte) (alignment int) {
	view, ok := v.byAddress.Delete(blockView{address: address(block)})
	if !ok {
		return minAlignment
	}
	if err := view.Close(); err != nil {
		v.logger.Error().Err(err).Int("offset", view.offset).Msg("a freed block stays accessible")
	}
	return view.alignment
}

func (v *blockViews) closeAll() {
	for view, ok := v.byAddress.Min(); ok; view, ok = v.byAddress.Min() {
		v.close(view.Bytes)
	}
}

// has reports whether a block has a mapping of its own.
func (v *blockViews) has(block []byte) bool {
	return v.byAddress.Has(blockView{address: address(block)})
}

// offset returns where b starts in the region.
func (v *blockViews) offset(b []byte) (offset int, ok bool) {
	if cap(b) == 0 {
		return 0, false
	}
	offset, ok = distance(v.region.Bytes, b)
	if ok {
		return offset, true
	}
	v.byAddress.DescendLessOrEqual(blockView{address: address(b)}, func(view blockView) bool {
		if within, inside := distance(view.Bytes, b); inside {
			offset, ok = view.offset+within, true
		}
		return false
	})
	return offset, ok
}

// distance returns where b starts in outer.
func distance(outer, b []byte) (int, bool) {
	// An address below outer wraps round to a distance beyond it.
	d := address(b) - address(outer)
	if d >= uintptr(len(outer)) {
		return 0, false
	}
	return int(d), true
}

func address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }
