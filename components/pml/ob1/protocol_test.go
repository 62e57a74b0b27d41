package ob1_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/rcache"
)

// transfer sends size bytes from rank 0 to rank to, and checks what arrives.
func transfer(t *testing.T, from, to rank, toRank, size int) {
	t.Helper()
	data, buf := noise(size, size), make([]byte, size)
	together(t,
		func(ctx context.Context) error { return from.Send(ctx, at(toRank, 7), data, pml.Standard) },
		func(ctx context.Context) error {
			status, err := to.Recv(ctx, at(0, 7), buf)
			if err == nil && (status != pml.Status{Envelope: at(0, 7), Size: size} || !bytes.Equal(buf, data)) {
				return fmt.Errorf("%d bytes arrived wrong, as %+v", size, status)
			}
			return err
		})
}

func TestSizeChoosesTheProtocol(t *testing.T) {
	for name, c := range map[string]struct {
		values     settings
		transport  string
		to, limit  int
		singleCopy bool
	}{
		"self":        {nil, "self", 0, 1024, false},
		"sm":          {nil, "sm", 1, 4096, true},
		"sm, copying": {settings{"btl_vader_single_copy_mechanism": "none"}, "sm", 1, 4096, false},
		"own limit":   {settings{"btl_sm_eager_limit": "100"}, "sm", 1, 100, true},
		"ceiling":     {settings{"pml_ob1_eager_limit": "24"}, "sm", 1, 24, true},
		"small ring":  {settings{"btl_sm_ring_size": "4k", "btl_sm_single_copy_mechanism": "none"}, "sm", 1, 1024, false},
	} {
		t.Run(name, func(t *testing.T) {
			ranks := overMemory(t, 2, c.values)
			for _, size := range []int{0, 1, c.limit - 1, c.limit, c.limit + 1, 70_001, 3<<20 + 5} {
				transfer(t, ranks[0], ranks[c.to], c.to, size)
			}
			want := [3]uint64{4, 3, 0}
			if c.singleCopy {
				want = [3]uint64{4, 0, 3}
			}
			sent := ranks[0].sentOver(c.transport)
			if got := [3]uint64{sent.Eager, sent.Rendezvous, sent.SingleCopy}; got != want || (sent.Fragments == 0) != c.singleCopy {
				t.Errorf("eager, rendezvous and single copy = %v with %d fragments, want %v", got, sent.Fragments, want)
			}
		})
	}
}

func TestEagerCeilingIsLive(t *testing.T) {
	a, b := overWires(t, nil, newWire("w"))
	transfer(t, a, b, 1, 100)
	check(t, a.runtime.Set(t.Context(), "pml_ob1_eager_limit", "0"))
	transfer(t, a, b, 1, 100)
	if sent := a.sentOver("w"); sent.Eager != 1 || sent.Rendezvous != 1 {
		t.Errorf("sent %+v, want one of each", sent)
	}
}

func TestMaxSendSizeCutsTheFragments(t *testing.T) {
	ranks := overMemory(t, 1, settings{"btl_self_max_send_size": "100"})
	transfer(t, ranks[0], ranks[0], 0, 1024+1000)
	if got := ranks[0].sentOver("self").Fragments; got != 10 {
		t.Errorf("%d fragments, want 10", got)
	}
}

func TestDeniedSingleCopyFallsBackToFragments(t *testing.T) {
	w := newWire("w")
	w.copying = true
	a, b := overWires(t, nil, w)
	transfer(t, a, b, 1, 3<<20)
	transfer(t, a, b, 1, 5000)
	if sent := a.sentOver("w"); sent.SingleCopy != 1 || sent.Rendezvous != 1 {
		t.Errorf("sent %+v, want one try at a single copy and no second", sent)
	}
}

func TestTruncation(t *testing.T) {
	for _, mechanism := range []string{"cma", "none"} {
		ranks := overMemory(t, 2, settings{"btl_sm_single_copy_mechanism": mechanism})
		for _, c := range [][2]int{{100, 10}, {1 << 20, 10}, {1 << 20, 0}, {1 << 20, 300_000}} {
			size, room := c[0], c[1]
			data, buf := noise(1, size), make([]byte, size)
			together(t,
				func(ctx context.Context) error { return ranks[0].Send(ctx, at(1, 0), data, pml.Standard) },
				func(ctx context.Context) error {
					if status, err := ranks[1].Recv(ctx, at(0, 0), buf[:room]); !errors.Is(err, pml.ErrTruncated) || status.Size != size {
						return fmt.Errorf("%d into %d gave %+v, %w", size, room, status, err)
					}
					return nil
				})
			if !bytes.Equal(buf[:room], data[:room]) || !bytes.Equal(buf[room:], make([]byte, size-room)) {
				t.Errorf("%s: %d into %d did not write exactly the prefix", mechanism, size, room)
			}
			transfer(t, ranks[0], ranks[1], 1, 50)
		}
	}
}

func TestModesWithNoReceivePosted(t *testing.T) {
	ctx := bounded(t)
	a, b := overWires(t, settings{"pml_ob1_buffer_size": "150000"}, newWire("w"))
	large := noise(1, 100_000)
	check(t, a.Send(ctx, at(1, 1), []byte("small"), pml.Standard))
	check(t, a.Send(ctx, at(1, 1), []byte("ready"), pml.Ready))
	check(t, a.Send(ctx, at(1, 2), large, pml.Buffered))
	clear(large)
	if err := a.Send(ctx, at(1, 2), large, pml.Buffered); !errors.Is(err, pml.ErrBufferFull) {
		t.Errorf("a second buffered send gave %v", err)
	}
	synchronous := must(a.StartSend(ctx, at(1, 3), nil, pml.Synchronous))
	roundTrip(t, a, b)
	if synchronous.Done() {
		t.Error("a synchronous send was done before its receive")
	}
	must(b.Recv(ctx, at(0, 3), nil))
	must(synchronous.Wait(ctx))
	must(b.Recv(ctx, at(0, 2), large))
	if !bytes.Equal(large, noise(1, len(large))) {
		t.Error("the buffered send did not copy its data")
	}
	check(t, a.Send(ctx, at(1, 2), large, pml.Buffered))
}

func TestPipelineDepths(t *testing.T) {
	for _, depth := range []int{1, 3} {
		a, b := overWires(t, settings{"pml_ob1_send_pipeline_depth": fmt.Sprint(depth)}, newWire("w"))
		transfer(t, a, b, 1, 100_000)
		if got := a.Stats().MostFragments; got != depth {
			t.Errorf("%d fragments were in flight at depth %d", got, depth)
		}
		ranks := overMemory(t, 2, settings{"pml_ob1_recv_pipeline_depth": fmt.Sprint(depth)})
		transfer(t, ranks[0], ranks[1], 1, 12<<20)
		if got := ranks[1].Stats().MostPuts; got != depth {
			t.Errorf("%d chunks were asked for at depth %d", got, depth)
		}
	}
}

func TestRDMALimits(t *testing.T) {
	ranks := overMemory(t, 2, settings{"btl_sm_min_rdma_size": "100000", "btl_sm_max_rdma_size": "32k"})
	transfer(t, ranks[0], ranks[1], 1, 99_999)
	transfer(t, ranks[0], ranks[1], 1, 100_000)
	if sent := ranks[0].sentOver("sm"); sent.Rendezvous != 1 || sent.SingleCopy != 1 {
		t.Errorf("sent %+v", sent)
	}
	// In chunks of the usual size, the sender's half of this would be one put.
	transfer(t, ranks[0], ranks[1], 1, 1<<20)
	if puts := ranks[1].Stats().MostPuts; puts != 4 {
		t.Errorf("%d chunks were asked for at once", puts)
	}
}

func TestLeavePinned(t *testing.T) {
	for name, c := range map[string]struct {
		values      settings
		least, most uint64
	}{
		"off":      {nil, 0, 0},
		"auto":     {settings{"mpi_leave_pinned": "auto"}, 0, 0},
		"whole":    {settings{"mpi_leave_pinned": "1", "pml_ob1_leave_pinned_pipeline": "0"}, 1, 1},
		"by chunk": {settings{"mpi_leave_pinned": "1"}, 2, 3},
	} {
		t.Run(name, func(t *testing.T) {
			ctx := bounded(t)
			ranks := overMemory(t, 2, c.values)
			stats := func() (s rcache.Stats) {
				check(t, rcache.Framework.Use(ranks[0].runtime, func(c rcache.Cache) error { s = c.Stats(); return nil }))
				return s
			}
			data, buf := noise(1, 1<<20+1), make([]byte, 1<<20+1)
			for range 100 {
				sent := must(ranks[0].StartSend(ctx, at(1, 0), data, pml.Standard))
				must(ranks[1].Recv(ctx, at(0, 0), buf))
				must(sent.Wait(ctx))
				if !bytes.Equal(buf, data) {
					t.Fatal("wrong data")
				}
			}
			if s := stats(); s.Refusals > 0 {
				t.Skip("this user may not lock 2 MiB")
			} else if s.Misses < c.least || s.Misses > c.most {
				t.Errorf("pinned %d times, want %d to %d", s.Misses, c.least, c.most)
			}
			check(t, ranks[0].runtime.Set(ctx, "mpi_leave_pinned", "false"))
			if left := stats().Entries; left != 0 {
				t.Errorf("%d entries stay pinned after turning it off", left)
			}
		})
	}
}

func TestFreeLists(t *testing.T) {
	ctx := bounded(t)
	r := overMemory(t, 1, settings{"pml_ob1_free_list_num": "2", "pml_ob1_free_list_inc": "3", "pml_ob1_free_list_max": "6"})[0]
	var requests []pml.Request
	for _, want := range []int{2, 2, 5, 5, 5, 6} {
		requests = append(requests, must(r.StartRecv(ctx, at(0, 0), nil)))
		if got := r.Stats().PooledReceives; got != want {
			t.Fatalf("%d receives pooled with %d posted, want %d", got, len(requests), want)
		}
	}
	if _, err := r.StartRecv(endsWhenWaitedOn(ctx), at(0, 0), nil); !errors.Is(err, context.Canceled) {
		t.Fatalf("a seventh receive did not wait: %v", err)
	}
	together(t,
		func(ctx context.Context) error { _, err := r.StartRecv(ctx, at(0, 1), nil); return err },
		func(ctx context.Context) error { return r.Send(ctx, at(0, 0), nil, pml.Standard) })
	together(t,
		func(ctx context.Context) error { _, err := r.StartRecv(ctx, at(0, 1), nil); return err },
		func(ctx context.Context) error { return r.runtime.Set(ctx, "pml_ob1_free_list_max", "0") })
}

// impatient is a context that ends as soon as a call goes to sleep on it.
type impatient struct {
	context.Context
	cancel func()
}

func endsWhenWaitedOn(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	return impatient{ctx, cancel}
}

func (c impatient) Done() <-chan struct{} {
	c.cancel()
	return c.Context.Done()
}

func TestSpinTimeIsHowLongACallPolls(t *testing.T) {
	polls := func(spin string) int {
		w := newWire("w")
		a, _ := overWires(t, settings{"pml_ob1_spin_time": spin}, w)
		before := w.pollsOf(0)
		if _, err := a.Recv(endsWhenWaitedOn(bounded(t)), at(1, 0), nil); !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		check(t, a.runtime.Close(t.Context()))
		return w.pollsOf(0) - before
	}
	if none := polls("0"); none > 50 {
		t.Errorf("polled %d times with no spin", none)
	}
	// A call that finds the background goroutine at work sleeps at once, so it may take another try.
	until(t, func() bool { return polls("50ms") > 50 })
}

func TestAFastSenderWaits(t *testing.T) {
	ctx := bounded(t)
	const window = 16 << 10
	a, b := overWires(t, settings{"pml_ob1_unexpected_size": fmt.Sprint(window)}, newWire("w"))
	var requests []pml.Request
	for i := range 500 {
		requests = append(requests, must(a.StartSend(ctx, at(1, i), noise(i, 200), pml.Standard)))
	}
	// The last one can be received first: only its data waited.
	buf := make([]byte, 200)
	must(b.Recv(ctx, at(0, 499), buf))
	if held := b.Stats().UnexpectedBytes; held > window || requests[400].Done() {
		t.Errorf("the receiver holds %d bytes, or the sender did not wait", held)
	}
	for i := range 499 {
		must(b.Recv(ctx, at(0, i), buf))
		if !bytes.Equal(buf, noise(i, 200)) {
			t.Fatalf("message %d is wrong", i)
		}
	}
	roundTrip(t, a, b)
	check(t, a.Send(ctx, at(1, 0), buf, pml.Standard)) // eager again
}

func TestAnnouncementsAreBounded(t *testing.T) {
	ctx := bounded(t)
	const limit, count = 1000, 1100
	ranks := overMemory(t, 2, settings{"pml_ob1_unexpected_count": fmt.Sprint(limit)})
	var last pml.Request
	for i := range count {
		last = must(ranks[0].StartSend(ctx, at(1, i), nil, pml.Synchronous))
	}
	_, _, err := ranks[1].Probe(ctx, at(0, limit-1), true)
	check(t, err)
	if begun := ranks[0].sentOver("sm").Rendezvous; begun != limit {
		t.Errorf("%d messages were announced, want %d", begun, limit)
	}
	for i := range count {
		must(ranks[1].Recv(ctx, at(0, i), nil))
	}
	must(last.Wait(ctx))
}

func TestABusyRankStillServesItsPeers(t *testing.T) {
	for _, mechanism := range []string{"cma", "none"} {
		ctx := bounded(t)
		ranks := overMemory(t, 2, settings{"btl_sm_single_copy_mechanism": mechanism})
		data, buf := noise(1, 2<<20), make([]byte, 2<<20)
		// Each time, one rank makes no call after starting its request.
		must(ranks[1].StartRecv(ctx, at(0, 0), buf))
		check(t, ranks[0].Send(ctx, at(1, 0), data, pml.Synchronous))
		must(ranks[0].StartSend(ctx, at(1, 1), data, pml.Standard))
		other := make([]byte, len(data))
		must(ranks[1].Recv(ctx, at(0, 1), other))
		if !bytes.Equal(other, data) {
			t.Error("wrong data")
		}
	}
}

func TestSteadyMessagesAllocateNothing(t *testing.T) {
	ctx := bounded(t)
	ranks := overMemory(t, 2, nil)
	data := make([]byte, 1000)
	allocations := testing.AllocsPerRun(1000, func() {
		for i, r := range ranks {
			check(t, r.Send(ctx, at(1-i, 0), data, pml.Standard))
			must(ranks[1-i].Recv(ctx, at(i, 0), data))
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations for each round trip", allocations)
	}
}

// BenchmarkOverhead is the software's part of a small message: one goroutine plays both ranks.
func BenchmarkOverhead(b *testing.B) {
	ranks := overMemory(b, 2, nil)
	ctx, data := b.Context(), make([]byte, 8)
	for i := 0; b.Loop(); i = 1 - i {
		if err := ranks[i].Send(ctx, at(1-i, 0), data, pml.Standard); err != nil {
			b.Fatal(err)
		}
		must(ranks[1-i].Recv(ctx, at(i, 0), data))
	}
}
