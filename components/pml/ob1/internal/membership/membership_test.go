package membership

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// A network delivers messages in a random order, and loses those for a rank that has ended.
type network struct {
	random  *rand.Rand
	rings   []*Ring // nil once ended
	heard   []int   // by rank: how many others have left
	links   map[[2]int]bool
	pending []func()
}

func newNetwork(size int, seed uint64) *network {
	n := &network{random: rand.New(rand.NewPCG(seed, 1)), heard: make([]int, size), links: map[[2]int]bool{}}
	for rank := range size {
		n.rings = append(n.rings, New(rank, size, func(to int, m Message) { n.send(rank, to, m) }, func(int) { n.heard[rank]++ }))
	}
	for _, r := range n.rings {
		r.Start()
	}
	for n.step() {
	}
	return n
}

func (n *network) send(from, to int, m Message) {
	n.pending = append(n.pending, func() {
		if n.rings[from] != nil && n.rings[to] != nil {
			n.links[[2]int{from, to}], n.links[[2]int{to, from}] = true, true
			n.rings[to].Receive(from, m)
			n.advance(to)
		}
	})
}

// advance ends a rank as soon as it may. Only the ranks that have a link to it notice.
func (n *network) advance(rank int) {
	n.rings[rank].Advance()
	if !n.rings[rank].CanEnd() {
		return
	}
	n.rings[rank] = nil
	for other := range n.rings {
		if n.links[[2]int{rank, other}] {
			n.pending = append(n.pending, func() {
				if n.rings[other] != nil {
					n.rings[other].Remove(rank)
					n.advance(other)
				}
			})
		}
	}
}

func (n *network) step() bool {
	if len(n.pending) == 0 {
		return false
	}
	i := n.random.IntN(len(n.pending))
	event := n.pending[i]
	n.pending = slices.Delete(n.pending, i, i+1)
	event()
	return true
}

// unwatched returns a running rank whose loss would end no link, or -1.
func (n *network) unwatched() int {
	running := func(r *Ring) bool { return r != nil && !r.HasLeft(r.rank) }
	return slices.IndexFunc(n.rings, func(r *Ring) bool {
		return running(r) && len(r.watchers) == 0 && slices.ContainsFunc(n.rings, func(o *Ring) bool { return o != r && running(o) })
	})
}

func TestRanksLeaveInAnyOrder(t *testing.T) {
	for seed := range uint64(600) {
		size := []int{1, 2, 3, 4, 5, 9, 20, 70}[seed%8]
		n := newNetwork(size, seed)
		leavers := n.random.Perm(size)[:[]int{size, size - 1, n.random.IntN(size)}[seed%3]]
		for _, rank := range leavers {
			n.rings[rank].Leave()
			n.advance(rank)
			for range n.random.IntN(1 << (seed % 7)) {
				n.step()
				if rank := n.unwatched(); rank >= 0 {
					t.Fatalf("seed %d: nobody watches rank %d of %d", seed, rank, size)
				}
			}
		}
		for n.step() {
		}
		for rank, r := range n.rings {
			if slices.Contains(leavers, rank) != (r == nil) {
				t.Fatalf("seed %d: rank %d of %d is stuck: %+v", seed, rank, size, r)
			}
			if r != nil && (n.heard[rank] != len(leavers) || !r.Watching()) {
				t.Fatalf("seed %d: rank %d has heard of %d of %d leavers: %+v", seed, rank, n.heard[rank], len(leavers), r)
			}
		}
	}
}

func TestALargeJobHasFewLinksAndShortWays(t *testing.T) {
	const size = 1024
	n := newNetwork(size, 0)
	hops, queue := map[int]int{0: 0}, []int{0}
	for ; len(queue) > 0; queue = queue[1:] {
		for next := range n.rings[queue[0]].neighbors {
			if _, seen := hops[next]; !seen {
				hops[next], queue = hops[queue[0]]+1, append(queue, next)
			}
		}
		if hops[queue[0]] > 10 {
			t.Fatalf("rank %d is %d hops away", queue[0], hops[queue[0]])
		}
	}
	if len(hops) != size || len(n.links) != 10*size {
		t.Errorf("%d ranks are reached, over %d ends of links", len(hops), len(n.links))
	}
}

func TestNewsOfRanksThatDoNotExistIsRefused(t *testing.T) {
	r := New(0, 70, func(int, Message) {}, func(rank int) { t.Errorf("rank %d has left", rank) })
	for _, m := range []Message{{Kind: Left, Block: 2, Ranks: 1}, {Kind: Left, Block: 1, Ranks: 1 << 6}, {Kind: Left + 1}} {
		if r.Receive(1, m) {
			t.Errorf("%+v was accepted", m)
		}
	}
}
