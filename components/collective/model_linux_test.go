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
	// usualRanks are the sizes of job that a quick run takes.
	usualRanks []int
}

var tunedCalls = []string{"broadcast", "gather", "scatter", "allgather", "alltoall", "reduce", "allreduce"}

func algorithmSetting(call string) string { return "collective_tuned_" + call + "_algorithm" }

// forced takes an algorithm for each of tunedCalls. The last one stands for the rest.
func forced(algorithms ...string) []string {
	settings := []string{"collective=tuned"}
	for i, call := range tunedCalls {
		settings = append(settings, algorithmSetting(call)+"="+algorithms[min(i, len(algorithms)-1)])
	}
	return settings
}

var variants = []variant{
	{"slots", 1, nil, []int{1, 2, 9}},
	{"small slots", 1, []string{"collective=sm", "collective_sm_slot_size=1k", "collective_sm_max_size=30k"}, []int{3}},
	{"picked by size", 1, []string{"collective=tuned", "collective_tuned_small_size=1k", "collective_tuned_block_size=2k"}, []int{8}},
	{"recursive doubling", 1, forced("recursive_doubling"), []int{3}},
	{"trees and Bruck", 1, forced("binomial", "binomial", "binomial", "bruck", "bruck", "binomial"), []int{5}},
	{"rings", 1, forced("scatter_allgather", "auto", "auto", "ring", "pairwise", "auto", "ring"), []int{3}},
	{"halving", 1, forced("auto", "auto", "auto", "auto", "auto", "auto", "reduce_scatter_allgather"), []int{6}},
	{"two hosts", 2, nil, []int{4}},
	{"three hosts", 3, []string{"collective=^sm"}, []int{7}},
	{"unchecked", 1, []string{"collective=tuned", unchecked}, []int{3}},
	{"unchecked on two hosts", 2, []string{unchecked}, []int{3}},
}

const unchecked = "collective_base_check=false"

// large is a number of values that fill more than a default slot, eager message or piece of a scan.
const large = 17_011

var fullSweep = flag.Bool("full-sweep", os.Getenv("CI") == "true" && !raceDetector, "run every variant with 1 to 9 ranks, each with large data")

var seed = flag.Uint64("seed", 0, "of the model's data, roots and failures")

func TestEveryAlgorithmAgainstASerialModel(t *testing.T) {
	for i, v := range variants {
		for ranks := 1; ranks <= 9; ranks++ {
			if !*fullSweep && !slices.Contains(v.usualRanks, ranks) {
				continue
			}
			// Half of the jobs sleep at once. That tests waking, and a busy machine runs them sooner than those that yield.
			settings := append([]string{"crcp=bkmrk"}, v.settings...)
			if ranks%2 == 1 {
				settings = append(settings, "pml_ob1_spin_time=0")
			}
			t.Run(fmt.Sprint(v.name, "/", ranks), func(t *testing.T) {
				folder := t.TempDir()
				onHosts(t, ranks, v.hosts, func(r rank) {
					m := &model{rank: r, hosts: v.hosts, seeds: rand.New(rand.NewPCG(*seed, uint64(10*i+ranks)))}
					m.run(folder, !slices.Contains(v.settings, unchecked))
				}, settings...)
			})
		}
	}
	if !slices.Equal(noise, newNoise()) {
		t.Error("a call wrote to its input")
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

func (m *model) run(folder string, checked bool) {
	m.use(m.Group)
	for _, count := range []int{0, 1, 3, 131, 4999} {
		m.everyCall(count)
	}
	if m.takesLargeData() {
		m.everyCall(large)
	}
	m.checkpoint(folder)
	if checked {
		m.everyFailure()
	} else {
		m.skipBarrier()
	}
	m.split()
	m.everyCall(67)
	m.interrupt()
	m.use(m.Group)
	m.changeTransport("self,tcp")
	m.changeTransport("self,sm,tcp")
}

func (m *model) takesLargeData() bool { return *fullSweep || m.Size() <= 4 }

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
func (m *model) changeTransport(btl string) {
	for rank := range m.Size() + 2 {
		if rank == m.Rank() {
			m.must(m.Runtime().Set(m.ctx, "btl", btl))
		}
		m.allReduce(5, job.Sum[float64])
	}
	m.everyCall(131)
}

// noise is what all inputs are cut from. A sum of its values depends on the order of adding.
var noise = newNoise()

func newNoise() []float64 {
	random, values := rand.New(rand.NewPCG(1, 2)), make([]float64, 4*large)
	for i := range values {
		values[i] = math.Ldexp(random.Float64()-0.5, random.IntN(8))
	}
	return values
}

// inputs returns count values for each rank, which must not be changed.
func (m *model) inputs(count int) (all [][]float64) {
	for range m.members {
		all = append(all, noise[m.random.IntN(len(noise)-count):][:count:count])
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
