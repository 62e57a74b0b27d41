package ob1_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"sync"
	"testing"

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

func TestOneBrokenLinkOfTwoEndsTheJob(t *testing.T) {
	w := newWire("w")
	a, _ := overWires(t, nil, w, newWire("other"))
	w.change(func() { w.ends[0].cut = true })
	_, err := a.Recv(bounded(t), at(1, 0), nil)
	wantPeerError(t, err, 1, false)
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
	if must(stayer.Recv(ctx, at(0, 2), buf)); !bytes.Equal(buf, large) {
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
	w.hold(true)
	a, _ := overWires(t, settings{"pml_ob1_spin_time": "0"}, w)
	for w.ends[0].Send(btl.Header{}, nil) {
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
		if looks++; looks == 1 {
			return nil
		}
		w.change(func() { w.ends[1].inbox = nil })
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
	for kind := range byte(16) {
		f.Add([]byte{kind, 0, 0, 0, 200, 8, 8, 0, 8, 0, 8, 8})
		f.Add([]byte{2, 0, 0, 0, 200, 8, kind, 0, 190, 0, 20, 20, kind, 1, 255, 0, 254, 0})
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
		w.copying = true
		a, b := overWires(t, nil, w)
		check(t, b.runtime.Close(ctx))
		memory := make([]byte, 300)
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
			w.inject(0, btl.Header{A: uint64(script[0]%16) | word(script[1])<<8, B: word(script[2]), C: word(script[3]), D: word(script[4])}, payload)
		}
		w.change(func() { w.ends[0].cut = true })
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
