package ob1_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mca/mca/components/pml"
)

// TestMatchingAgainstAModel holds the indexed queues to a search of two plain lists.
func TestMatchingAgainstAModel(t *testing.T) {
	ctx := bounded(t)
	ranks := overMemory(t, 3, nil)
	random := rand.New(rand.NewPCG(1, 2))
	type sent struct {
		pml.Envelope
		id uint64
	}
	type posted struct {
		pml.Envelope
		buf []byte
		pml.Request
	}
	matches := func(r, m pml.Envelope) bool {
		return r.Context == m.Context && (r.Rank == m.Rank || r.Rank == pml.AnySource) && (r.Tag == m.Tag || r.Tag == pml.AnyTag && m.Tag >= 0)
	}
	expect := func(r posted, m sent) {
		if status := must(r.Wait(ctx)); status.Envelope != m.Envelope || binary.LittleEndian.Uint64(r.buf) != m.id {
			t.Fatalf("receive %+v got %+v, want %+v", r.Envelope, status, m)
		}
	}
	var receives []posted
	var messages []sent
	for id := range uint64(4000) {
		env := pml.Envelope{Context: 2 * random.Uint64N(2), Rank: 1 + random.IntN(2), Tag: []int{0, 1, 2, -5}[random.IntN(4)]}
		switch action := random.IntN(9); {
		case action < 4:
			to := pml.Envelope{Context: env.Context, Tag: env.Tag}
			check(t, ranks[env.Rank].Send(ctx, to, binary.LittleEndian.AppendUint64(nil, id), pml.Standard))
			// A message behind it shows that it has arrived.
			check(t, ranks[env.Rank].Send(ctx, pml.Envelope{Context: 9}, nil, pml.Standard))
			must(ranks[0].Recv(ctx, pml.Envelope{Context: 9, Rank: env.Rank}, nil))
			if i := slices.IndexFunc(receives, func(r posted) bool { return matches(r.Envelope, env) }); i >= 0 {
				expect(receives[i], sent{env, id})
				receives = slices.Delete(receives, i, i+1)
			} else {
				messages = append(messages, sent{env, id})
			}
		case action == 8 && len(receives) > 0:
			i := random.IntN(len(receives))
			if !receives[i].Cancel() {
				t.Fatal("a receive that the model has waiting had matched")
			}
			receives = slices.Delete(receives, i, i+1)
		default:
			if random.IntN(4) == 0 {
				env.Rank = pml.AnySource
			}
			if random.IntN(4) == 0 {
				env.Tag = pml.AnyTag
			}
			r := posted{Envelope: env, buf: make([]byte, 8)}
			r.Request = must(ranks[0].StartRecv(ctx, env, r.buf))
			if i := slices.IndexFunc(messages, func(m sent) bool { return matches(env, m.Envelope) }); i >= 0 {
				expect(r, messages[i])
				messages = slices.Delete(messages, i, i+1)
			} else {
				receives = append(receives, r)
			}
		}
	}
	for _, want := range messages {
		if got := must(ranks[0].Claim(ctx, pml.Envelope{Context: pml.AnyContext}, false)).Status(); got.Envelope != want.Envelope {
			t.Fatalf("any context gave %+v, want %+v", got, want)
		}
	}
}

func TestOrderAcrossAFastAndASlowTransport(t *testing.T) {
	slow := newWire("slow")
	slow.lag = 5
	a, b := overWires(t, nil, newWire("fast"), slow)
	const count = 70_000
	together(t,
		func(ctx context.Context) (err error) {
			for i := uint32(0); i < count && err == nil; i++ {
				err = a.Send(ctx, at(1, 0), binary.LittleEndian.AppendUint32(nil, i), pml.Standard)
			}
			return err
		},
		func(ctx context.Context) error {
			buf := make([]byte, 4)
			for i := range uint32(count) {
				if _, err := b.Recv(ctx, at(0, 0), buf); err != nil || binary.LittleEndian.Uint32(buf) != i {
					return fmt.Errorf("message %d was %v: %w", i, buf, err)
				}
			}
			return nil
		})
	if sent := a.sentOver("slow"); sent.Eager+sent.Rendezvous < count/4 {
		t.Errorf("the slow transport carried only %+v", sent)
	}
}

func TestProbesAndClaims(t *testing.T) {
	ctx := bounded(t)
	a, b := overWires(t, nil, newWire("w"))
	everything := at(pml.AnySource, pml.AnyTag)
	if _, found, err := b.Probe(ctx, everything, false); found || err != nil {
		t.Fatalf("a probe of nothing gave %v, %v", found, err)
	}
	data := noise(1, 5000)
	sent := must(a.StartSend(ctx, at(1, 4), data, pml.Standard))
	for range 2 {
		if status, _, err := b.Probe(ctx, everything, true); err != nil || status != (pml.Status{Envelope: at(0, 4), Size: 5000}) {
			t.Fatalf("probe gave %+v, %v", status, err)
		}
	}
	claimed := must(b.Claim(ctx, everything, true))
	if other := must(b.Claim(ctx, everything, false)); other != nil {
		t.Fatal("one message was claimed twice")
	}
	buf := make([]byte, claimed.Status().Size)
	must(claimed.Recv(ctx, buf))
	if !bytes.Equal(buf, data) {
		t.Error("wrong data")
	}
	if _, err := claimed.Recv(ctx, buf); err == nil {
		t.Error("a claimed message was received twice")
	}
	must(sent.Wait(ctx))
}

func TestCancel(t *testing.T) {
	ctx := bounded(t)
	a, b := overWires(t, nil, newWire("w"))
	first := must(b.StartRecv(ctx, at(0, 0), nil))
	if !first.Cancel() || first.Cancel() {
		t.Error("a waiting receive should be canceled once")
	}
	if _, err := first.Wait(ctx); !errors.Is(err, pml.ErrCanceled) {
		t.Errorf("it ended with %v", err)
	}
	sent := must(a.StartSend(ctx, at(1, 0), make([]byte, 100_000), pml.Standard))
	roundTrip(t, a, b)
	second := must(b.StartRecv(ctx, at(0, 0), make([]byte, 100_000)))
	if sent.Cancel() || second.Cancel() {
		t.Error("a send or a matched receive was canceled")
	}
	must(second.Wait(ctx))
}

func TestAnEndedContextLosesAndRepeatsNothing(t *testing.T) {
	ctx := bounded(t)
	ranks := overMemory(t, 2, settings{"pml_ob1_spin_time": "0"})
	a, b := ranks[0], ranks[1]
	if _, err := b.Recv(endsWhenWaitedOn(ctx), at(0, 0), nil); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	if err := a.Send(endsWhenWaitedOn(ctx), at(1, 0), make([]byte, 1<<20), pml.Standard); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	// Both sides now give up at every chance, and try again.
	const count = 300
	retry := func(call func(ctx context.Context, i int) error) func(context.Context) error {
		return func(ctx context.Context) error {
			for i := 0; i < count; {
				if err := call(endsWhenWaitedOn(ctx), i); err == nil {
					i++
				} else if !errors.Is(err, context.Canceled) || ctx.Err() != nil {
					return err
				}
			}
			return nil
		}
	}
	buf := make([]byte, 50_000)
	together(t,
		retry(func(ctx context.Context, i int) error { return a.Send(ctx, at(1, 0), noise(i, len(buf)), pml.Standard) }),
		retry(func(ctx context.Context, i int) error {
			if _, err := b.Recv(ctx, at(0, 0), buf); err != nil || bytes.Equal(buf, noise(i, len(buf))) {
				return err
			}
			return fmt.Errorf("message %d is another", i)
		}))
}

func TestManyGoroutinesAndSenders(t *testing.T) {
	const senders, lanes, count = 8, 3, 150
	ranks := overMemory(t, senders+1, settings{"btl_sm_ring_size": "16k"})
	sizes := []int{0, 24, 25, 700, 4096, 4097, 40_000}
	var parts []func(context.Context) error
	for sender := 1; sender <= senders; sender++ {
		for tag := range lanes {
			message := func(i int) []byte { return noise(sender+tag<<4+i<<8, sizes[(i+tag)%len(sizes)]) }
			parts = append(parts,
				func(ctx context.Context) (err error) {
					for i := 0; i < count && err == nil; i++ {
						err = ranks[sender].Send(ctx, at(0, tag), message(i), pml.Standard)
					}
					return err
				},
				func(ctx context.Context) error {
					buf := make([]byte, slices.Max(sizes))
					for i := range count {
						if status, err := ranks[0].Recv(ctx, at(sender, tag), buf); err != nil || !bytes.Equal(buf[:status.Size], message(i)) {
							return fmt.Errorf("message %d from %d is wrong: %w", i, sender, err)
						}
					}
					return nil
				})
		}
	}
	together(t, parts...)
}

func TestWrongEnvelopesAreRefused(t *testing.T) {
	r := overMemory(t, 1, nil)[0]
	for _, to := range []pml.Envelope{at(1, 0), at(pml.AnySource, 0), at(0, pml.AnyTag), at(0, 1<<31), {Context: pml.AnyContext}} {
		if r.Send(t.Context(), to, nil, pml.Standard) == nil {
			t.Errorf("sent to %+v", to)
		}
	}
	if r.Send(t.Context(), at(0, 0), nil, pml.Mode(9)) == nil {
		t.Error("sent in an unknown mode")
	}
	if _, err := r.StartRecv(t.Context(), at(-2, 0), nil); err == nil {
		t.Error("received from rank -2")
	}
}

// BenchmarkMatch times one message while others of different tags wait, as receives or as messages.
func BenchmarkMatch(b *testing.B) {
	for _, waiting := range []string{"posted", "unexpected"} {
		for _, count := range []int{10, 10_000} {
			b.Run(fmt.Sprintf("%s/%d", waiting, count), func(b *testing.B) {
				ctx := bounded(b)
				r := overMemory(b, 1, nil)[0]
				requests := make([]pml.Request, count)
				send := func(tag int) { check(b, r.Send(ctx, at(0, tag), nil, pml.Standard)) }
				leave := func(tag int) { requests[tag] = must(r.StartRecv(ctx, at(0, tag), nil)) }
				match := func(tag int) { send(tag); must(requests[tag].Wait(ctx)) }
				if waiting == "unexpected" {
					leave = func(tag int) { send(tag); _, _, _ = r.Probe(ctx, at(0, tag), true) }
					match = func(tag int) { must(r.Recv(ctx, at(0, tag), nil)) }
				}
				for tag := range count {
					leave(tag)
				}
				for tag := 0; b.Loop(); tag = (tag + 7919) % count {
					match(tag)
					leave(tag)
				}
			})
		}
	}
}
