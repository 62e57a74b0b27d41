package collective

import "math/bits"

// A Tree is the order in which every built-in algorithm combines the values of a group's ranks, so that
// all give the same bits. It is a balanced binary tree whose left side is always the accumulator. The number
// of its leaves is the greatest power of two within the group's size. The first leaves each stand for two
// neighboring ranks, which are combined first, and the rest for one.
type Tree struct{ Leaves, pairs int }

// TreeOf returns the tree for a number of ranks.
func TreeOf(ranks int) Tree {
	leaves := 1 << (bits.Len(uint(ranks)) - 1)
	return Tree{leaves, ranks - leaves}
}

// Rank returns the first rank of a leaf. For the leaf past the last, that is the number of ranks.
func (t Tree) Rank(leaf int) int { return leaf + min(leaf, t.pairs) }

// Leaf returns the leaf of a rank, and the other rank of that leaf, or -1 if it has only this one.
func (t Tree) Leaf(rank int) (leaf, partner int) {
	if rank < 2*t.pairs {
		return rank / 2, rank ^ 1
	}
	return rank - t.pairs, -1
}

// Levels is how many buffers of scratch [Tree.Combine] needs.
func (t Tree) Levels() int { return bits.Len(uint(t.Leaves)) }

// Combine reduces the values of all ranks into result, which overlaps none of them. Each is as long as result,
// and scratch is Levels times as long.
func (t Tree) Combine(r *Reduction, result []byte, values [][]byte, scratch []byte) {
	t.combine(r, result, values, scratch, 0, t.Leaves)
}

func (t Tree) combine(r *Reduction, result []byte, values [][]byte, scratch []byte, leaf, leaves int) {
	first, end := t.Rank(leaf), t.Rank(leaf+leaves)
	if end-first <= 2 {
		copy(result, values[first])
		if end-first == 2 {
			r.combineShared(result, values[first+1], scratch)
		}
		return
	}
	half := leaves / 2
	t.combine(r, result, values, scratch, leaf, half)
	if t.Rank(leaf+half) == end-1 {
		r.combineShared(result, values[end-1], scratch)
		return
	}
	right := scratch[:len(result)]
	t.combine(r, right, values, scratch[len(result):], leaf+half, half)
	r.Combine(result, right)
}

// combineShared gives a program's own operation a copy of next, which other ranks may be reading.
func (r *Reduction) combineShared(acc, next, scratch []byte) {
	if !r.Elementwise {
		next = scratch[:copy(scratch, next)]
	}
	r.Combine(acc, next)
}
