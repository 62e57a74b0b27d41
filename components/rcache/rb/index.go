package rb

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/google/btree"

	"github.com/mca/mca/components/rcache/rb/internal/pin"
)

const treeDegree = 16

// index finds entries by address range. Persistent entries may overlap any
// others, so one tree ordered by start would not say how far back to search.
// Tree k has the entries of more than 1<<(k-1) and at most 1<<k bytes, which
// bounds that distance. No two entries have the same span.
type index struct {
	trees [bits.UintSize]*btree.BTreeG[slot]
	used  uint // bit k is set while tree k has entries
}

// slot repeats the span so that a search follows no pointers.
type slot struct {
	pin.Span
	entry *entry
}

func compareSpans(a, b pin.Span) int {
	if a.Start != b.Start {
		return cmp.Compare(a.Start, b.Start)
	}
	return cmp.Compare(a.End, b.End)
}

func sizeClass(s pin.Span) int { return bits.Len(uint(s.Len() - 1)) }

func (x *index) add(e *entry) {
	k := sizeClass(e.span)
	if x.trees[k] == nil {
		x.trees[k] = btree.NewG(treeDegree, func(a, b slot) bool { return compareSpans(a.Span, b.Span) < 0 })
	}
	x.trees[k].ReplaceOrInsert(slot{e.span, e})
	x.used |= 1 << k
}

func (x *index) remove(e *entry) {
	k := sizeClass(e.span)
	x.trees[k].Delete(slot{Span: e.span})
	if x.trees[k].Len() == 0 {
		x.used &^= 1 << k
	}
}

// covering returns an entry that covers s, a persistent one if there is any, or nil.
func (x *index) covering(s pin.Span) (found *entry) {
	x.visit(s.Start, s.End, func(e *entry) {
		if found == nil || e.state == persistent {
			found = e
		}
	})
	return found
}

// overlapping returns the entries that share a page with s, in address order.
func (x *index) overlapping(s pin.Span) (found []*entry) {
	x.visit(s.End-1, s.Start+1, func(e *entry) { found = append(found, e) })
	slices.SortFunc(found, func(a, b *entry) int { return compareSpans(a.span, b.span) })
	return found
}

// visit calls f with every entry that starts by maxStart and reaches minEnd.
func (x *index) visit(maxStart, minEnd uintptr, f func(*entry)) {
	for used := x.used; used != 0; used &= used - 1 {
		k := bits.TrailingZeros(used)
		from := slot{Span: pin.Span{Start: minEnd - min(minEnd, 1<<k)}}
		x.trees[k].AscendGreaterOrEqual(from, func(s slot) bool {
			if s.Start <= maxStart && s.End >= minEnd {
				f(s.entry)
			}
			return s.Start <= maxStart
		})
	}
}
