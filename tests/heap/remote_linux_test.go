package heap_test

import (
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/components/onesided"
	"github.com/mca/mca/framework"
)

func TestTargetTakesNoPart(t *testing.T) {
	overEachRoute(t, setup{ranks: 2}, func(r rank) {
		a := alloc[int64](r, 2)
		if r.Rank() == 0 {
			for _, access := range accesses(r, a, 1, 0) {
				r.must(access())
			}
			r.must(job.Store(a, 1, 1, 1))
			return
		}
		for done := (*atomic.Int64)(unsafe.Pointer(&local(r, a)[1])); done.Load() == 0; {
			r.must(r.ctx.Err())
		}
	})
}

// lazy is a component whose puts arrive as late as they may: at a fence, or before the next other access to that rank.
var lazy = onesided.Framework.Component("lazy", 100, func(context.Context, *framework.Host) (onesided.Provider, error) {
	return &lazyModule{}, nil
})

type lazyModule struct {
	setup onesided.Setup
	peers sync.Map // of *lazyEndpoint
}

type lazyEndpoint struct {
	heap []byte
	mu   sync.Mutex
	puts []func()
}

func (m *lazyModule) Name() string { return "lazy" }

func (m *lazyModule) Open(s onesided.Setup) (onesided.Module, error) {
	m.setup = s
	return m, nil
}

func (m *lazyModule) Connect(ctx context.Context, rank int) (onesided.Route, error) {
	key, keyErr := m.setup.Key(ctx, rank)
	heap, err := m.setup.Window.Attach(key)
	e := &lazyEndpoint{heap: heap}
	m.peers.Store(e, nil)
	return onesided.Route{Endpoint: e}, errors.Join(keyErr, err)
}

func (m *lazyModule) Fence(context.Context) error {
	for e := range m.peers.Range {
		e.(*lazyEndpoint).deliver()
	}
	return nil
}

func (e *lazyEndpoint) deliver() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, put := range e.puts {
		put()
	}
	e.puts = nil
}

func (e *lazyEndpoint) Put(offset int, data []byte) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	data = slices.Clone(data)
	e.puts = append(e.puts, func() { copy(e.heap[offset:], data) })
	return nil
}

func (e *lazyEndpoint) Get(offset int, buf []byte) error {
	e.deliver()
	copy(buf, e.heap[offset:])
	return nil
}

func (e *lazyEndpoint) Atomic(_ context.Context, offset int, op onesided.Operation) (uint64, error) {
	e.deliver()
	return op.Apply(e.heap, offset), nil
}

// overSlowRoutes runs body with puts that are still under way when they return.
func overSlowRoutes(t *testing.T, s setup, body func(r rank)) {
	byMessages, lazily := s, s
	byMessages.settings += " " + routes["tcp"].settings
	lazily.more = []*framework.Component{lazy}
	t.Run("tcp", func(t *testing.T) { byMessages.run(t, body) })
	t.Run("lazy", func(t *testing.T) { lazily.run(t, body) })
}

// Rank 0 puts to rank 1, and rank 2 tells rank 1 when to look.
func TestWhatWaitsForPuts(t *testing.T) {
	overSlowRoutes(t, setup{ranks: 3}, func(r rank) {
		const n = 100_000
		a, word := alloc[int](r, n), alloc[int](r, 2)
		withoutTarget, err := r.Split(r.ctx, r.Rank()%2, 0)
		r.must(err)
		onRank0 := func(step func() error) func() error {
			return func() error {
				if r.Rank() == 0 {
					return step()
				}
				return nil
			}
		}
		for i, step := range []func() error{
			onRank0(r.Fence),
			onRank0(func() error { return errorOf(job.Add(word, 0, 0, 1)) }),
			onRank0(func() error { return job.Store(word, 1, 0, 1) }),
			onRank0(func() error { return errors.Join(word.Put(2, 0, []int{1}), job.Store(word, 2, 0, 1)) }),
			onRank0(func() error { return job.Lock(r.ctx, word, 2, 1) }),
			onRank0(func() error { return job.Unlock(word, 2, 1) }),
			func() error { return withoutTarget.Barrier(r.ctx) },
			func() error { return withoutTarget.Broadcast(r.ctx, 0, nil) },
		} {
			values := slices.Repeat([]int{i + 1}, n)
			if r.Rank() == 0 {
				r.must(a.Put(1, 0, values))
			}
			r.must(step())
			if r.Rank() != 0 {
				r.must(errorOf(r.Recv(r.ctx, r.next(), 0, nil)))
			}
			r.expect(r.Rank() != 1 || slices.Equal(local(r, a), values), "step %d did not wait for the put", i)
			r.must(r.Send(r.ctx, r.previous(), 0, nil))
			if r.Rank() == 0 {
				r.must(errorOf(r.Recv(r.ctx, r.next(), 0, nil)))
			}
		}
	})
}

func TestCheckpointsWithPutsUnderWay(t *testing.T) {
	overSlowRoutes(t, setup{ranks: 3, settings: "crcp=bkmrk"}, func(r rank) {
		const n = 100_000
		var folder string
		if r.Rank() == 0 {
			folder = r.t.TempDir()
		}
		name := []byte(folder + string(make([]byte, 1000-len(folder))))
		r.must(r.Broadcast(r.ctx, 0, name))
		checkpoints, err := r.OpenCheckpoints(r.ctx, string(name[:slices.Index(name, 0)]))
		r.must(err)
		a := alloc[int](r, n)
		r.must(a.Put(r.next(), 0, slices.Repeat([]int{1}, n)))
		r.must(checkpoints.Save(r.ctx, func(io.Writer) error { return nil }))
		r.must(a.Put(r.next(), 0, slices.Repeat([]int{2}, n)))
		r.must(errorOf(checkpoints.Restore(r.ctx, func(io.Reader) error { return nil })))
		r.barrier()
		r.expect(slices.Equal(local(r, a), slices.Repeat([]int{1}, n)), "the array begins with %d after Restore", local(r, a)[0])
	})
}

func TestLastPutsArriveThoughTheirRankLeaves(t *testing.T) {
	overSlowRoutes(t, setup{ranks: 2}, func(r rank) {
		a := alloc[int64](r, mib)
		if r.Rank() == 0 {
			r.must(a.Put(1, 0, slices.Repeat([]int64{1}, mib)))
		} else {
			r.must(errorOf(job.WaitUntil(r.ctx, a, 1, mib-1, func(v int64) bool { return v == 1 })))
		}
		r.must(r.Leave(r.ctx))
	})
}

// untilEachFails repeats every kind of access to rank 1, all at once, and checks the error that ends it.
func untilEachFails(r rank, a *job.Array[int64], wantLeft bool) {
	var users sync.WaitGroup
	all := accesses(r, a, 1, 0)
	all[len(all)-1] = func() error { return errorOf(job.WaitUntil(r.ctx, a, 1, 0, func(v int64) bool { return v < 0 })) }
	for i, access := range all {
		users.Go(func() {
			err := access()
			for ; err == nil; err = errors.Join(access(), r.ctx.Err()) {
				runtime.Gosched()
			}
			peer, ok := errors.AsType[*job.PeerError](err)
			r.expect(ok && peer.Rank == 1 && errors.Is(err, job.ErrLeft) == wantLeft, "access %d ended with %v", i, err)
		})
	}
	users.Wait()
}

func awaitAnAccess(r rank, a *job.Array[int64]) {
	r.must(errorOf(job.WaitUntil(r.ctx, a, r.Rank(), 0, func(v int64) bool { return v != 0 })))
}

func TestAccessesWhileTheTargetLeaves(t *testing.T) {
	overEachRoute(t, setup{ranks: 2}, func(r rank) {
		if a := alloc[int64](r, 1); r.Rank() == 1 {
			awaitAnAccess(r, a)
		} else {
			untilEachFails(r, a, true)
			r.must(r.Fence())
		}
		r.must(r.Leave(r.ctx))
	})
}

func TestAccessesWhileTheTargetDies(t *testing.T) {
	overEachRoute(t, setup{ranks: 2}, accessWhileTheTargetDies)
}

func accessWhileTheTargetDies(r rank) {
	a := alloc[int64](r, 1)
	if r.Rank() == 1 {
		awaitAnAccess(r, a)
		r.die()
	}
	untilEachFails(r, a, false)
}

// die ends the rank as abruptly as a kill, but with a status that keeps the launcher from ending the others.
func (r rank) die() { r.must(unix.Exec("/bin/sh", []string{"sh", "-c", ""}, os.Environ())) }
