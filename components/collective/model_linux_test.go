package collective_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mca/mca/components/job"
)

// A variant forces some algorithms. Together the variants have every algorithm of every component.
type variant struct {
	name     string
	hosts    int
	settings []string
}

func forced(name string, algorithms ...string) variant {
	v := variant{name: name, hosts: 1, settings: []string{"collective=tuned"}}
	for i, call := range []string{"broadcast", "gather", "scatter", "allgather", "alltoall", "reduce", "allreduce"} {
		v.settings = append(v.settings, "collective_tuned_"+call+"_algorithm="+algorithms[min(i, len(algorithms)-1)])
	}
	return v
}

var variants = []variant{
	{"slots", 1, nil},
	{"small slots", 1, []string{"collective=sm", "collective_sm_slot_size=1k", "collective_sm_max_size=30k"}},
	{"picked by size", 1, []string{"collective=tuned", "collective_tuned_small_size=1k", "collective_tuned_block_size=2k"}},
	forced("recursive doubling", "recursive_doubling"),
	forced("trees and Bruck", "binomial", "binomial", "binomial", "bruck", "bruck", "binomial"),
	forced("rings", "scatter_allgather", "auto", "auto", "ring", "pairwise", "auto", "ring"),
	forced("halving", "auto", "auto", "auto", "auto", "auto", "auto", "reduce_scatter_allgather"),
	{"two hosts", 2, nil},
	{"three hosts", 3, []string{"collective=^sm"}},
}

func TestEveryAlgorithmAgainstASerialModel(t *testing.T) {
	for _, v := range variants {
		for ranks := 1; ranks <= 9; ranks++ {
			t.Run(fmt.Sprint(v.name, "/", ranks), func(t *testing.T) {
				folder := t.TempDir()
				onHosts(t, ranks, v.hosts, func(r rank) {
					m := &model{rank: r, hosts: v.hosts, random: rand.New(rand.NewPCG(uint64(ranks), 1))}
					m.use(r.Group)
					for _, count := range []int{0, 1, 3, 131, 4999} {
						m.everyCall(count)
					}
					m.everyFailure()
					checkpoints, err := r.OpenCheckpoints(r.ctx, folder)
					r.must(err)
					r.must(checkpoints.Save(r.ctx, func(io.Writer) error { return nil }))
					m.split()
					m.everyCall(67)
					m.use(r.Group)
					m.changeTransport()
				}, append([]string{"crcp=bkmrk"}, v.settings...)...)
			})
		}
	}
}

// A model knows every rank's input from a seed, and works out each result alone. All ranks draw the same random numbers.
type model struct {
	rank
	hosts  int
	random *rand.Rand
	group  *job.Group
	// members has the job's number for each rank of the group.
	members []int
}

func (m *model) use(all *job.Group) {
	m.group, m.members = all, nil
	for rank := range all.Size() {
		m.members = append(m.members, rank)
	}
}

// split moves to a group of every third rank or of the rest, in reverse order.
func (m *model) split() {
	color := func(rank int) int { return min(rank%3, 1) }
	sub, err := m.Split(m.ctx, color(m.Rank()), -m.Rank())
	m.must(err)
	m.group, m.members = sub, slices.DeleteFunc(m.members, func(rank int) bool { return color(rank) != color(m.Rank()) })
	slices.Reverse(m.members)
}

// changeTransport has the ranks see the edit one after another, with calls between.
func (m *model) changeTransport() {
	for rank := range m.Size() + 2 {
		if rank == m.Rank() {
			m.must(m.Runtime().Set(m.ctx, "btl", "self,tcp"))
		}
		m.allReduce(5, job.Sum[float64])
	}
	m.everyCall(131)
}

// inputs returns count values for each rank, whose sum depends on the order of adding.
func (m *model) inputs(count int) [][]float64 {
	random := rand.New(rand.NewPCG(m.random.Uint64(), 2))
	all := make([][]float64, len(m.members))
	for rank := range all {
		all[rank] = make([]float64, count)
		for i := range count {
			all[rank][i] = math.Ldexp(random.Float64()-0.5, i%40)
		}
	}
	return all
}

// shares returns size bytes for each rank.
func (m *model) shares(size int) (all [][]byte) {
	for _, values := range m.inputs(size/8 + 1) {
		all = append(all, job.Bytes(values)[:size])
	}
	return all
}

func (m *model) root() int { return int(m.random.Uint32()) % len(m.members) }

func (m *model) inPlace() bool { return m.random.Uint32()%2 == 0 }

func (m *model) same(call string, got, want []byte) {
	m.expect(bytes.Equal(got, want), "%s of %d bytes in the group %v is wrong", call, len(want), m.members)
}

// lopsided shows any change of order, being neither associative nor commutative.
func lopsided(acc, next []float64) {
	for i := range acc {
		acc[i] = acc[i]/3 + next[len(next)-1-i]
	}
}

func (m *model) everyCall(count int) {
	m.must(m.group.Barrier(m.ctx))
	m.moveShares(count * 7)
	m.allToAll(count)
	for _, op := range []job.Op[float64]{job.Sum[float64], lopsided} {
		m.reduce(count, op)
		m.allReduce(count, op)
	}
}

func (m *model) moveShares(size int) {
	g, me, root := m.group, m.group.Rank(), m.root()
	shares := m.shares(size)
	whole := slices.Concat(shares...)

	buf := slices.Clone(shares[me])
	m.must(g.Broadcast(m.ctx, root, buf))
	m.same("Broadcast", buf, shares[root])

	buffers := func() (share, all []byte) {
		share, all = make([]byte, size), make([]byte, len(whole))
		if m.inPlace() {
			share = all[m.root()*size:][:size]
		}
		return share, all
	}
	share, all := buffers()
	copy(share, shares[me])
	m.must(g.Gather(m.ctx, root, share, all))
	if me == root {
		m.same("Gather", all, whole)
	}

	share, all = buffers()
	if me == root {
		copy(all, whole)
	}
	m.must(g.Scatter(m.ctx, root, all, share))
	m.same("Scatter", share, shares[me])

	share, all = buffers()
	copy(share, shares[me])
	m.must(g.AllGather(m.ctx, share, all))
	m.same("AllGather", all, whole)
}

func (m *model) allToAll(size int) {
	me, data := m.group.Rank(), m.shares(size*len(m.members))
	var want []byte
	for _, parts := range data {
		want = append(want, parts[me*size:][:size]...)
	}
	got := make([]byte, len(want))
	m.must(m.group.AllToAll(m.ctx, data[me], got))
	m.same("AllToAll", got, want)
}

// combineSerially is the documented order: the first ranks pair up until a power of two is left, and then all neighbors do.
func combineSerially(values [][]float64, op job.Op[float64]) []float64 {
	for len(values) > 1 {
		left := 1
		for 2*left < len(values) {
			left *= 2
		}
		pairs := len(values) - left
		var next [][]float64
		for i := range pairs {
			next = append(next, slices.Clone(values[2*i]))
			op(next[i], values[2*i+1])
		}
		values = append(next, values[2*pairs:]...)
	}
	return values[0]
}

// reduction returns this rank's arguments and the result, for which each host's values are combined first.
func (m *model) reduction(count int, op job.Op[float64]) (values, result, want []float64) {
	inputs := m.inputs(count)
	var hosts []int
	byHost := map[int][][]float64{}
	for rank, member := range m.members {
		host := member % m.hosts
		if byHost[host] == nil {
			hosts = append(hosts, host)
		}
		byHost[host] = append(byHost[host], inputs[rank])
	}
	var partial [][]float64
	for _, host := range hosts {
		partial = append(partial, combineSerially(byHost[host], op))
	}
	values, result = slices.Clone(inputs[m.group.Rank()]), make([]float64, count)
	if m.inPlace() {
		result = values
	}
	return values, result, combineSerially(partial, op)
}

func (m *model) reduce(count int, op job.Op[float64]) {
	values, result, want := m.reduction(count, op)
	root := m.root()
	if m.group.Rank() != root {
		result, want = values, slices.Clone(values)
	}
	m.must(job.Reduce(m.ctx, m.group, root, values, result, op))
	m.same("Reduce", job.Bytes(result), job.Bytes(want))
}

func (m *model) allReduce(count int, op job.Op[float64]) {
	values, result, want := m.reduction(count, op)
	m.must(job.AllReduce(m.ctx, m.group, values, result, op))
	m.same("AllReduce", job.Bytes(result), job.Bytes(want))
}

// everyFailure has one rank differ from the others in each call, by its length, by the call itself or by an ended context.
func (m *model) everyFailure() {
	g, ranks := m.group, len(m.members)
	if ranks == 1 {
		return
	}
	buf := func(size int) []byte { return make([]byte, size) }
	calls := []func(ctx context.Context, root, size int) error{
		func(ctx context.Context, root, size int) error { return g.Broadcast(ctx, root, buf(size)) },
		func(ctx context.Context, root, size int) error {
			return g.Gather(ctx, root, buf(size), buf(ranks*size))
		},
		func(ctx context.Context, root, size int) error {
			return g.Scatter(ctx, root, buf(ranks*size), buf(size))
		},
		func(ctx context.Context, _, size int) error { return g.AllGather(ctx, buf(size), buf(ranks*size)) },
		func(ctx context.Context, _, size int) error { return g.AllToAll(ctx, buf(ranks*size), buf(ranks*size)) },
		func(ctx context.Context, root, size int) error {
			return job.Reduce(ctx, g, root, buf(size), buf(size), job.Sum)
		},
		func(ctx context.Context, _, size int) error {
			return job.AllReduce(ctx, g, buf(size), buf(size), job.Sum)
		},
	}
	ended, cancel := context.WithCancel(m.ctx)
	cancel()
	sizes := []int{0, 5, 9001}
	for i := range 3 * len(calls) {
		call, root, size := i%len(calls), m.root(), m.random.IntN(len(sizes))
		ctx, want := m.ctx, job.ErrMismatch
		if odd := m.root(); g.Rank() == odd {
			switch i / len(calls) {
			case 0:
				size = (size + 1) % len(sizes)
			case 1:
				call = (call + 1) % len(calls)
			default:
				ctx, want = ended, context.Canceled
			}
		}
		err := calls[call](ctx, root, sizes[size])
		m.expect(errors.Is(err, want), "failure %d gave %v, want %v", i, err, want)
		if i%2 == 0 {
			m.allReduce(2, job.Sum[float64])
		}
	}
}
