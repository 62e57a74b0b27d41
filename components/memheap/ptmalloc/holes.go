package ptmalloc

import "github.com/google/btree"

const treeDegree = 16

// holes finds the best-fitting free chunk. How much a hole can take depends on
// the alignment, so there is a ranking for each alignment asked for so far. The
// first, for the granule, has every hole.
type holes []ranking

// A ranking orders holes by their room at one alignment, then by offset.
type ranking struct {
	alignment int
	tree      *btree.BTreeG[fit]
}

type fit struct {
	room, offset int
	chunk        *chunk
}

func newHoles() holes { return holes{newRanking(granule)} }

func newRanking(alignment int) ranking {
	return ranking{alignment, btree.NewG(treeDegree, func(a, b fit) bool {
		return a.room < b.room || a.room == b.room && a.offset < b.offset
	})}
}

func (r ranking) add(c *chunk) {
	if room := c.room(r.alignment); room > 0 {
		r.tree.ReplaceOrInsert(fit{room, c.offset, c})
	}
}

func (h *holes) add(c *chunk) {
	for _, r := range *h {
		r.add(c)
	}
}

func (h *holes) remove(c *chunk) {
	for _, r := range *h {
		r.tree.Delete(fit{room: c.room(r.alignment), offset: c.offset})
	}
}

// bestFit returns the lowest of the holes with the least room that is enough, or nil.
func (h *holes) bestFit(alignment, size int) (best *chunk) {
	h.rankedFor(alignment).tree.AscendGreaterOrEqual(fit{room: size}, func(f fit) bool {
		best = f.chunk
		return false
	})
	return best
}

func (h *holes) rankedFor(alignment int) ranking {
	for _, r := range *h {
		if r.alignment == alignment {
			return r
		}
	}
	r := newRanking(alignment)
	(*h)[0].tree.Ascend(func(f fit) bool {
		r.add(f.chunk)
		return true
	})
	*h = append(*h, r)
	return r
}
