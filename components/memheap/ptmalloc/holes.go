package ptmalloc

import "github.com/google/btree"

const treeDegree = 16

// holes finds the best-fitting free chunk. How much a hole can take depends on
// the alignment, so there is a holeIndex for each alignment asked for so far. The
// first, for minAlignment, has every hole.
type holes []holeIndex

// A holeIndex orders holes by their room at one alignment, then by offset.
type holeIndex struct {
	alignment int
	tree      *btree.BTreeG[holeEntry]
}

type holeEntry struct {
	room, offset int
	chunk        *chunk
}

func newHoles() holes { return holes{newHoleIndex(minAlignment)} }

func newHoleIndex(alignment int) holeIndex {
	return holeIndex{alignment, btree.NewG(treeDegree, func(a, b holeEntry) bool {
		return a.room < b.room || a.room == b.room && a.offset < b.offset
	})}
}

func (r holeIndex) add(c *chunk) {
	if room := c.room(r.alignment); room > 0 {
		r.tree.ReplaceOrInsert(holeEntry{room, c.offset, c})
	}
}

func (h *holes) add(c *chunk) {
	for _, r := range *h {
		r.add(c)
	}
}

func (h *holes) remove(c *chunk) {
	for _, r := range *h {
		r.tree.Delete(holeEntry{room: c.room(r.alignment), offset: c.offset})
	}
}

// bestFit returns the lowest of the holes with the least room that is enough, or nil.
func (h *holes) bestFit(alignment, size int) (best *chunk) {
	h.indexFor(alignment).tree.AscendGreaterOrEqual(holeEntry{room: size}, func(f holeEntry) bool {
		best = f.chunk
		return false
	})
	return best
}

func (h *holes) indexFor(alignment int) holeIndex {
	for _, r := range *h {
		if r.alignment == alignment {
			return r
		}
	}
	r := newHoleIndex(alignment)
	(*h)[0].tree.Ascend(func(f holeEntry) bool {
		r.add(f.chunk)
		return true
	})
	*h = append(*h, r)
	return r
}
