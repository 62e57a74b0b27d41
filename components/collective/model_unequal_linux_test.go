package collective_test

import (
	"bytes"
	"slices"
	"strings"

	"github.com/mca/mca/components/job"
)

// unequalShares returns up to most bytes for each rank, and for some none.
func (m *model) unequalShares(most int) [][]byte {
	shares := m.shares(most)
	for rank := range shares {
		shares[rank] = shares[rank][:min(m.random.IntN(most+1), m.random.IntN(4)*most)]
	}
	return shares
}

// roomFor returns a buffer for each share, and all of them as one.
func roomFor(shares [][]byte) (each [][]byte, whole []byte) {
	whole = make([]byte, len(slices.Concat(shares...)))
	rest := whole
	for _, share := range shares {
		each, rest = append(each, rest[:len(share)]), rest[len(share):]
	}
	return each, whole
}

func (m *model) moveUnequalShares(most int) {
	g, me, root := m.group, m.group.Rank(), m.root()
	shares := m.unequalShares(most)
	want := slices.Concat(shares...)
	each, whole := roomFor(shares)
	// In place, a share starts where rank 0's belongs.
	newShare := func() []byte {
		clear(whole)
		if m.inPlace() {
			return whole[:len(shares[me])]
		}
		return make([]byte, len(shares[me]))
	}

	share := newShare()
	copy(share, shares[me])
	m.gaveRoot("GatherV", root, g.GatherV(m.ctx, root, share, each), whole, want)

	share = newShare()
	if me == root {
		copy(whole, want)
	}
	m.gave("ScatterV", g.ScatterV(m.ctx, root, each, share), share, shares[me])

	share = newShare()
	copy(share, shares[me])
	m.gave("AllGatherV", g.AllGatherV(m.ctx, share, each), whole, want)
}

func (m *model) allToAllV(most int) {
	var parts, want [][]byte
	for rank := range m.members {
		theirs := m.unequalShares(most)
		want = append(want, theirs[m.group.Rank()])
		if rank == m.group.Rank() {
			parts = theirs
		}
	}
	bufs, whole := roomFor(want)
	m.gave("AllToAllV", m.group.AllToAllV(m.ctx, parts, bufs), whole, slices.Concat(want...))
}

func (m *model) moveValues(most int) {
	root, shares := m.root(), m.unequalShares(most)
	mine := string(shares[m.group.Rank()])
	got, err := job.BroadcastValue(m.ctx, m.group, root, mine)
	m.gave("BroadcastValue", err, []byte(got), shares[root])
	all, err := job.GatherValues(m.ctx, m.group, root, mine)
	m.gaveRoot("GatherValues", root, err, []byte(strings.Join(all, ",")), bytes.Join(shares, []byte(",")))
}
