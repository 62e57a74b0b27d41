package ob1_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"runtime"
	"sync"
	"testing"
	"weak"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/pml"
)

func wantPeerError(t *testing.T, err error, rank int, left bool) {
	t.Helper()
	if gone, ok := errors.AsType[*pml.PeerError](err); !ok || gone.Rank != rank || errors.Is(err, pml.ErrLeft) != left {
		t.Errorf("got %v, want an error about rank %d with left = %v", err, rank, left)
	}
}

func TestALostRankFailsEveryCall(t *testing.T) {
	ctx := bounded(t)
	ranks := overMemory(t, 3, nil)
	pending := []pml.Request{
		must(ranks[0].StartRecv(ctx, at(2, 0), nil)),
		must(ranks[0].StartRecv(ctx, at(1, 0), nil)),
		must(ranks[1].StartSend(ctx, at(2, 0), make([]byte, 1<<20), pml.Standard)),
	}
	check(t, ranks[2].runtime.Close(ctx))
	for _, request := range pending {
		_, err := request.Wait(ctx)
		wantPeerError(t, err, 2, false)
	}
	wantPeerError(t, ranks[0].Send(ctx, at(1, 0), nil, pml.Standard), 2, false)
	wantPeerError(t, ranks[1].Leave(ctx), 2, false)
	if err := ranks[2].Send(ctx, at(0, 0), nil, pml.Standard); !errors.Is(err, pml.ErrLeft) {
		t.Errorf("a send after closing gave %v", err)
	}
}

func TestALinkThatEndsWithAFrameOnItEndsTheJob(t *testing.T) {
	ctx := bounded(t)
	w, other := newWire("w"), newWire("other")
	a, b := overWires(t, nil, w, other)
	w.hold(true)
	for range 2 { // the links take turns
		check(t, b.Send(ctx, at(0, 1), nil, pml.Standard))
	}
	w.end(0).cutOff()
	w.hold(false)
	_, err := b.Recv(ctx, at(0, 0), nil)
	wantPeerError(t, err, 0, false)
	if _, err := a.Recv(ctx, at(1, 0), nil); !errors.As(err, new(*pml.PeerError)) {
		t.Errorf("the other rank got %v", err)
	}
}

func TestALinkThatEndsWithNothingOnItIsDoneWithout(t *testing.T) {
	for name, exclusivity := range map[string]int{"outside the route": 0, "in the route": 1, "the whole route": 2} {
		t.Run(name, func(t *testing.T) {
			w, other := newWire("w"), newWire("other")
			w.exclusivity = exclusivity
			a, b := overWires(t, nil, w, other)
			for _, list := range []string{"self,w", "self,other", ""} { // so that both have a link
				check(t, a.runtime.Set(t.Context(), "btl", list))
				transfer(t, a, b, 1, 100_000)
			}
			roundTrip(t, a, b)
			w.end(0).cutOff()
			until(t, func() bool { return w.peersOf(0) == nil && w.peersOf(1) == nil })
			before := a.sentOver("other").Bytes
			transfer(t, a, b, 1, 100_000)
			if carried := a.sentOver("other").Bytes - before; carried != 100_000 {
				t.Errorf("the other transport carried %d bytes", carried)
			}
			together(t, a.Leave, b.Leave)
		})
	}
}

func TestTheBufferOfAFailedReceiveIsFreed(t *testing.T) {
	const size = 16 << 20
	ctx := bounded(t)
	w := newWire("w")
	w.copying = true
	a, b := overWires(t, nil, w)
	var sender sync.WaitGroup
	defer sender.Wait()
	sender.Go(func() { _ = a.Send(ctx, at(1, 0), make([]byte, size), pml.Standard) })
	_, _, err := b.Probe(ctx, at(0, 0), true)
	check(t, err)
	w.hold(true)
	buf := new([size]byte)
	freed, receiving := weak.Make(buf), must(b.StartRecv(ctx, at(0, 0), buf[:]))
	until(t, func() bool { return b.Stats().MostPuts > 0 })
	w.end(0).cutOff()
	w.hold(false)
	_, err = receiving.Wait(ctx)
	wantPeerError(t, err, 0, false)
	until(t, func() bool {
		runtime.GC()
		return freed.Value() == nil
	})
}

func TestLeavingDeliversWhatWasSent(t *testing.T) {
	ctx := bounded(t)
	ranks := overMemory(t, 3, nil)
	leaver, stayer := ranks[0], ranks[1]
	large := noise(1, 1<<20)
	check(t, leaver.Send(ctx, at(1, 1), []byte("small"), pml.Standard))
	check(t, leaver.Send(ctx, at(1, 2), large, pml.Buffered))
	ownReceive := must(leaver.StartRecv(ctx, at(1, 5), nil))
	neverSent := must(stayer.StartRecv(ctx, at(0, 3), nil))
	neverReceived := must(stayer.StartSend(ctx, at(0, 4), large, pml.Standard))
	if err := leaver.Leave(endsWhenWaitedOn(ctx)); !errors.Is(err, context.Canceled) {
		t.Fatalf("leaving before the large message was taken gave %v", err)
	}
	buf := make([]byte, len(large))
	must(stayer.Recv(ctx, at(0, 2), buf))
	if !bytes.Equal(buf, large) {
		t.Error("wrong data")
	}
	wantUnreceived(t, leaver.Leave(ctx), 1)
	check(t, leaver.runtime.Close(ctx))

	if _, err := ownReceive.Wait(ctx); !errors.Is(err, pml.ErrLeft) {
		t.Errorf("the leaver's own receive gave %v", err)
	}
	for _, request := range []pml.Request{neverSent, neverReceived} {
		_, err := request.Wait(ctx)
		wantPeerError(t, err, 0, true)
	}
	must(stayer.Recv(ctx, at(0, 1), buf))
	wantPeerError(t, stayer.Send(ctx, at(0, 0), nil, pml.Standard), 0, true)
	check(t, ranks[2].Send(ctx, at(1, 0), nil, pml.Standard))
	check(t, ranks[2].Leave(ctx))
	must(stayer.Recv(ctx, at(pml.AnySource, 0), nil))
	if _, err := stayer.Recv(ctx, at(pml.AnySource, 0), nil); !errors.Is(err, pml.ErrLeft) {
		t.Errorf("a receive with nobody left gave %v", err)
	}
	check(t, stayer.Leave(ctx))
}

func TestLeavingTogetherWithUnreceivedSends(t *testing.T) {
	for range 30 {
		ranks := overMemory(t, 4, nil)
		var parts []func(context.Context) error
		for i, r := range ranks {
			parts = append(parts, func(ctx context.Context) error {
				if _, err := r.StartSend(ctx, at((i+1)%4, 0), nil, pml.Synchronous); err != nil && !errors.Is(err, pml.ErrLeft) {
					return err
				}
				if err := r.Leave(ctx); err != nil && !errors.Is(err, pml.ErrUnreceived) {
					return err
				}
				return r.runtime.Close(ctx)
			})
		}
		together(t, parts...)
	}
}

func TestAnUnreceivedBufferedSendIsReported(t *testing.T) {
	ctx := bounded(t)
	a, b := overWires(t, nil, newWire("w"))
	check(t, a.Send(ctx, at(1, 0), make([]byte, 5000), pml.Buffered))
	wantUnreceived(t, b.Leave(ctx), 1)
	wantPeerError(t, a.Leave(ctx), 1, true)
}

// A spy is a context that a test answers for.
type spy struct {
	context.Context
	asleep func()
	err    func() error
}

func (s spy) Err() error { return s.err() }

func (s spy) Done() <-chan struct{} {
	s.asleep()
	return s.Context.Done()
}

func TestASendThatGoesAsItsContextEndsHasSucceeded(t *testing.T) {
	ctx, cancel := context.WithCancel(bounded(t))
	w := newWire("w")
	a, _ := overWires(t, settings{"pml_ob1_spin_time": "0"}, w)
	w.hold(true)
	far := w.end(1)
	for range 64 {
		far.inject(btl.Header{}, nil)
	}
	var sleeper sync.WaitGroup
	defer sleeper.Wait()
	defer cancel()
	asleep := make(chan struct{})
	sleeper.Go(func() { _, _ = a.Recv(spy{ctx, sync.OnceFunc(func() { close(asleep) }), ctx.Err}, at(1, 0), nil) })
	<-asleep
	// The first look admits the call. At the second the wire has room, and the context has ended.
	looks := 0
	err := a.Send(spy{ctx, func() {}, func() error {
		looks++
		if looks == 1 {
			return nil
		}
		w.change(func() { far.inbox = nil })
		return context.Canceled
	}}, at(1, 0), nil, pml.Standard)
	if sent := a.sentOver("w").Eager; (err == nil) != (sent == 1) {
		t.Errorf("the send gave %v, and %d messages went", err, sent)
	}
}

// FuzzFrames feeds a rank with sends and receives under way whatever frames a peer might make up.
// It may end the job, but must not panic, hang or write outside the buffer that it was given.
func FuzzFrames(f *testing.F) {
	// A frame is six bytes here, so that the fuzzer soon hits on live numbers.
	const kinds = 18
	for kind := range byte(kinds) {
		f.Add([]byte{kind, 0, 0, 0, 200, 8, 12, 0, 8, 8, 0, 8})
		f.Add([]byte{2, 0, 0, 0, 200, 8, kind, 0, 190, 20, 0, 20, kind, 1, 255, 0, 254, 0})
	}
	word := func(b byte) uint64 {
		if b > 250 {
			return uint64(int8(b)) << (b % 2 * 40) // negative, or huge
		}
		return uint64(b)
	}
	f.Fuzz(func(t *testing.T, script []byte) {
		ctx := bounded(t)
		w := newWire("w")
		w.copying, w.silent = true, true
		a, b := overWires(t, nil, w)
		check(t, b.runtime.Close(ctx))
		near, memory := w.end(0), make([]byte, 300)
		requests := []pml.Request{
			must(a.StartRecv(ctx, at(1, pml.AnyTag), memory[100:200])),
			must(a.StartSend(ctx, at(1, 0), make([]byte, 100), pml.Synchronous)),
			must(a.StartSend(ctx, at(1, 0), make([]byte, 1000), pml.Standard)),
		}
		for ; len(script) >= 6; script = script[6:] {
			payload := bytes.Repeat([]byte{1}, int(script[5]))
			if len(payload) == 8 {
				binary.LittleEndian.PutUint64(payload, word(script[2]))
			}
			var header []byte
			for _, field := range []uint64{uint64(script[0]%kinds) | word(script[1])<<8, word(script[2]), word(script[3]), word(script[4])} {
				header = binary.LittleEndian.AppendUint64(header, field)
			}
			near.inject(btl.Header(header), payload)
		}
		w.change(func() { near.cut = true })
		for _, request := range requests {
			if _, err := request.Wait(ctx); ctx.Err() != nil {
				t.Fatal(err)
			}
		}
		if !bytes.Equal(memory[:100], make([]byte, 100)) || !bytes.Equal(memory[200:], make([]byte, 100)) {
			t.Fatal("wrote outside the buffer")
		}
	})
}
