package tcp

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mca/mca/components/btl"
)

// bothPollers runs a test with one connection, which is read directly, and with two, behind epoll.
func bothPollers(t *testing.T, test func(t *testing.T, a, b *rank, out, in *end)) {
	for _, links := range []string{"1", "2"} {
		t.Run("links="+links, func(t *testing.T) {
			values := settings{"btl_tcp_links": links}
			ranks := start(t, values, values)
			test(t, ranks[0], ranks[1], ranks[0].to[1][0], ranks[1].to[0][0])
		})
	}
}

func wantFrames(t *testing.T, got, want []frame) {
	t.Helper()
	if !slices.EqualFunc(got, want, frame.equal) {
		t.Fatalf("the %d frames received are not the %d sent", len(got), len(want))
	}
}

func TestFramesArriveInOrder(t *testing.T) {
	bothPollers(t, func(t *testing.T, a, b *rank, out, in *end) {
		sizes := []int{0, 1, largestJoined, largestJoined + 1, lookahead - prefixSize, lookahead, largestPayload, largestPayload}
		random := rand.New(rand.NewPCG(1, 2))
		for range 500 {
			sizes = append(sizes, random.IntN(1<<random.IntN(19)))
		}
		var sent []frame
		for n, size := range sizes {
			f := numbered(n, size)
			lent := bytes.Clone(f.payload)
			until(t, func() bool { return out.Send(f.header, lent) }, a, b)
			clear(lent)
			sent = append(sent, f)
		}
		until(t, func() bool { return len(in.got) == len(sent) }, a, b)
		wantFrames(t, in.got, sent)
		if in.inPlace == 0 {
			t.Error("no frame was read into its place")
		}
	})
}

func TestFullLinkRefusesAndWakesWhenThereIsRoom(t *testing.T) {
	bothPollers(t, func(t *testing.T, a, b *rank, out, in *end) {
		woken := make(chan struct{}, 1)
		a.Sleep(nudge(woken))
		sent := out.clog(t)
		if out.Send(btl.Header{}, nil) {
			t.Fatal("took a frame behind the one in flight")
		}
		until(t, func() bool { return len(in.got) == len(sent)-1 }, b)
		await(t, woken)
		until(t, func() bool { return len(in.got) == len(sent) }, a, b)
		if wantFrames(t, in.got, sent); out.InFlight() != 0 {
			t.Error("a delivered frame is in flight")
		}
	})
}

func TestSleepWakesAtOnceForStagedFrames(t *testing.T) {
	bothPollers(t, func(t *testing.T, _, b *rank, out, in *end) {
		_, err := out.socket.write(make([]byte, 3*prefixSize), nil)
		must(t, err)
		until(t, func() bool { return len(in.got) > 0 }, b)
		woken := make(chan struct{}, 1)
		if b.Sleep(nudge(woken)); len(in.got) != 1 || len(woken) != 1 {
			t.Fatalf("%d frames delivered, %d wake-ups", len(in.got), len(woken))
		}
	})
}

func TestSleepStandsAcrossPolls(t *testing.T) {
	bothPollers(t, func(t *testing.T, _, b *rank, out, _ *end) {
		woken := make(chan struct{}, 1)
		for range 200 {
			b.Sleep(nudge(woken))
			b.Poll()
			out.Send(btl.Header{}, nil)
			b.Poll()
			await(t, woken)
		}
	})
}

func TestCloseLosesNothingDespiteUnreadInput(t *testing.T) {
	bothPollers(t, func(t *testing.T, a, b *rank, out, in *end) {
		in.clog(t)
		sent := out.clog(t)
		closed := make(chan error)
		go func() { closed <- a.runtime.Close(t.Context()) }()
		until(t, func() bool { return in.downs != nil }, b)
		must(t, <-closed)
		wantFrames(t, in.got, sent)
		if b.Poll(); len(in.downs) != 1 || in.Send(btl.Header{}, nil) || in.InFlight() != 0 {
			t.Errorf("after the end: downs %v, %d in flight", in.downs, in.InFlight())
		}
	})
}

func TestFailedSendStillDeliversWhatArrived(t *testing.T) {
	bothPollers(t, func(t *testing.T, a, b *rank, out, in *end) {
		f := numbered(0, 100)
		out.Send(f.header, f.payload)
		must(t, a.runtime.Close(t.Context()))
		for in.Send(f.header, nil) {
		}
		until(t, func() bool { return in.downs != nil }, b)
		wantFrames(t, in.got, []frame{f})
	})
}

func TestCloseGivesUpWithItsContext(t *testing.T) {
	ranks := start(t, nil, settings{"btl_tcp_rcvbuf": "16k"})
	ranks[0].to[1][0].clog(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	links := ranks[0].allLinks()
	ranks[0].peers[1].links = nil
	if err := closeLinks(ctx, links); !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "had not taken") {
		t.Fatal(err)
	}
}

func TestOversizedFrameEndsOnlyItsLink(t *testing.T) {
	ranks := start(t, nil, nil, nil)
	stream := make([]byte, 2*prefixSize)
	putPrefix(stream[prefixSize:], btl.Header{}, largestPayload+1)
	_, err := ranks[1].to[0][0].socket.write(stream, nil)
	must(t, err)
	bad, good := ranks[0].to[1][0], ranks[0].to[2][0]
	until(t, func() bool { return bad.downs != nil && ranks[1].to[0][0].downs != nil }, ranks...)
	if len(bad.got) != 1 || !strings.Contains(bad.downs[0].Error(), "limit") {
		t.Errorf("%d frames, then %v", len(bad.got), bad.downs)
	}
	ranks[2].to[0][0].Send(btl.Header{}, nil)
	until(t, func() bool { return len(good.got) == 1 }, ranks[0])
}

func descriptors(t *testing.T) int {
	open, err := os.ReadDir("/proc/self/fd")
	must(t, err)
	return len(open)
}

func TestCloseLeavesNoDescriptor(t *testing.T) {
	before := descriptors(t)
	for _, r := range start(t, nil, nil, nil) {
		must(t, r.runtime.Close(t.Context()))
	}
	if after := descriptors(t); after != before {
		t.Errorf("%d descriptors before, %d after", before, after)
	}
}

// A sink counts frames, and has one place for all.
type sink struct {
	end
	frames int
}

func (s *sink) Place(_ btl.Header, size int) []byte { return s.place[:size] }
func (s *sink) Deliver(btl.Header, []byte)          { s.frames++ }

func TestSteadyTrafficAllocatesNothing(t *testing.T) {
	bothPollers(t, func(t *testing.T, a, b *rank, out, in *end) {
		s, payload := &sink{end: end{place: make([]byte, 1<<20)}}, noise()
		in.Attach(s)
		allocations := testing.AllocsPerRun(20, func() {
			for _, size := range []int{8, 4096, 1 << 20} {
				want := s.frames + 1
				for out.Send(btl.Header{}, payload[:size]); s.frames < want; b.Poll() {
					a.Poll()
				}
			}
		})
		if allocations != 0 {
			t.Errorf("%v allocations", allocations)
		}
	})
}
