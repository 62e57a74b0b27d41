package collective_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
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
	{"unchecked", 1, []string{"collective=tuned", unchecked}},
}

const unchecked = "collective_base_check=false"

// large is a number of values that fill more than a default slot, eager message or piece of a scan.
const large = 17_011

var allSizes = flag.Bool("all-sizes", false, "run every variant with each number of ranks, and not with every third")

func everySize() bool { return *allSizes || os.Getenv("CI") == "true" && !raceDetector }

func TestEveryAlgorithmAgainstASerialModel(t *testing.T) {
	for i, v := range variants {
		for ranks := 1; ranks <= 9; ranks++ {
			if (ranks+i)%3 != 0 && !everySize() {
				continue
			}
			counts := []int{0, 1, 3, 131, 4999}
			if ranks >= 2 && ranks <= 4 {
				counts = append(counts, large)
			}
			t.Run(fmt.Sprint(v.name, "/", ranks), func(t *testing.T) {
				folder := t.TempDir()
				onHosts(t, ranks, v.hosts, func(r rank) {
					m := &model{rank: r, hosts: v.hosts, seeds: rand.New(rand.NewPCG(uint64(ranks), uint64(i)))}
					m.use(r.Group)
					for _, count := range counts {
						m.everyCall(count)
					}
					m.checkpoint(folder)
					if slices.Contains(v.settings, unchecked) {
						m.skipBarrier()
					} else {
						m.everyFailure()
					}
					m.split()
					m.everyCall(67)
					m.interrupt()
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
	hosts int
	// random is drawn anew from seeds after a split, whose groups draw different amounts.
	seeds, random *rand.Rand
	group         *job.Group
	// members has the job's number for each rank of the group.
	members []int
	// interrupting says that a call may fail because some rank's context has ended.
	interrupting bool
}

func (m *model) use(all *job.Group) {
	m.group, m.members, m.random = all, nil, rand.New(rand.NewPCG(m.seeds.Uint64(), 1))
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

// checkpoint saves and restores with calls between, while a message of the program waits.
func (m *model) checkpoint(folder string) {
	checkpoints, err := m.OpenCheckpoints(m.ctx, folder)
	m.must(err)
	m.must(job.SendValue(m.ctx, m.group, (m.Rank()+1)%m.Size(), 0, m.Rank()))
	m.must(checkpoints.Save(m.ctx, func(io.Writer) error { return nil }))
	receive := func() {
		m.allReduce(5, job.Sum[float64])
		sender, _, err := job.RecvValue[int](m.ctx, m.group, job.AnySource, 0)
		m.must(err)
		m.expect((sender+1)%m.Size() == m.Rank(), "the saved message is from %d", sender)
	}
	receive()
	_, err = checkpoints.Restore(m.ctx, func(io.Reader) error { return nil })
	m.must(err)
	receive()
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

// gave checks what a call has left in a buffer.
func (m *model) gave(call string, err error, got, want []byte) {
	if m.interrupting && (errors.Is(err, context.DeadlineExceeded) || errors.Is(err, job.ErrMismatch)) {
		return
	}
	m.must(err)
	m.expect(bytes.Equal(got, want), "%s of %d bytes in the group %v is wrong", call, len(want), m.members)
}

// gaveRoot is gave for a result that only the root has.
func (m *model) gaveRoot(call string, root int, err error, got, want []byte) {
	if m.group.Rank() != root {
		got, want = nil, nil
	}
	m.gave(call, err, got, want)
}

// lopsided shows any change of order, being neither associative nor commutative.
func lopsided(acc, next []float64) {
	for i := range acc {
		acc[i] = acc[i]/3 + next[len(next)-1-i]
	}
}

func (m *model) calls(count int) []func() {
	calls := []func(){
		func() { m.gave("Barrier", m.group.Barrier(m.ctx), nil, nil) },
		func() { m.moveShares(count * 7) },
		func() { m.allToAll(count) },
		func() { m.moveUnequalShares(count * 9) },
		func() { m.allToAllV(count) },
		func() { m.moveValues(count) },
	}
	for _, op := range []job.Op[float64]{job.Sum[float64], lopsided} {
		for _, reduction := range []func(int, job.Op[float64]){m.reduce, m.allReduce, m.reduceScatter, m.scan} {
			calls = append(calls, func() { reduction(count, op) })
		}
	}
	return calls
}

func (m *model) everyCall(count int) {
	for _, call := range m.calls(count) {
		call()
	}
}

func (m *model) moveShares(size int) {
	g, me, root := m.group, m.group.Rank(), m.root()
	shares := m.shares(size)
	whole := slices.Concat(shares...)

	buf := slices.Clone(shares[me])
	m.gave("Broadcast", g.Broadcast(m.ctx, root, buf), buf, shares[root])

	buffers := func() (share, all []byte) {
		share, all = make([]byte, size), make([]byte, len(whole))
		if m.inPlace() {
			share = all[m.root()*size:][:size]
		}
		return share, all
	}
	share, all := buffers()
	copy(share, shares[me])
	m.gaveRoot("Gather", root, g.Gather(m.ctx, root, share, all), all, whole)

	share, all = buffers()
	if me == root {
		copy(all, whole)
	}
	m.gave("Scatter", g.Scatter(m.ctx, root, all, share), share, shares[me])

	share, all = buffers()
	copy(share, shares[me])
	m.gave("AllGather", g.AllGather(m.ctx, share, all), all, whole)
}

func (m *model) allToAll(size int) {
	me, data := m.group.Rank(), m.shares(size*len(m.members))
	var want []byte
	for _, parts := range data {
		want = append(want, parts[me*size:][:size]...)
	}
	got := make([]byte, len(want))
	m.gave("AllToAll", m.group.AllToAll(m.ctx, data[me], got), got, want)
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
	m.gave("Reduce", job.Reduce(m.ctx, m.group, root, values, result, op), job.Bytes(result), job.Bytes(want))
}

func (m *model) allReduce(count int, op job.Op[float64]) {
	values, result, want := m.reduction(count, op)
	m.gave("AllReduce", job.AllReduce(m.ctx, m.group, values, result, op), job.Bytes(result), job.Bytes(want))
}

func (m *model) reduceScatter(count int, op job.Op[float64]) {
	values, result, want := m.reduction(count, op)
	cuts := []int{0, count}
	for range len(m.members) - 1 {
		cuts = append(cuts, m.random.IntN(count+1))
	}
	slices.Sort(cuts)
	want = want[cuts[m.group.Rank()]:cuts[m.group.Rank()+1]]
	result = result[:len(want)]
	m.gave("ReduceScatter", job.ReduceScatter(m.ctx, m.group, values, result, op), job.Bytes(result), job.Bytes(want))
}

func (m *model) scan(count int, op job.Op[float64]) {
	inputs, me := m.inputs(count), m.group.Rank()
	before, through := make([]float64, count), inputs[0]
	for _, next := range inputs[1 : me+1] {
		before, through = through, slices.Clone(through)
		op(through, next)
	}
	check := func(name string, scan func(context.Context, *job.Group, []float64, []float64, job.Op[float64]) error, want []float64) {
		values, result := slices.Clone(inputs[me]), slices.Repeat([]float64{-1}, count)
		if m.inPlace() {
			result = values
		}
		m.gave(name, scan(m.ctx, m.group, values, result, op), job.Bytes(result), job.Bytes(want))
	}
	check("Scan", job.Scan, through)
	check("ExclusiveScan", job.ExclusiveScan, before)
}
