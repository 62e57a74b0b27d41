package tcp

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/btl/btltest"
)

func TestConformance(t *testing.T) {
	btltest.Conform(t, nil, Component)
	btltest.Conform(t, settings{"btl_tcp_links": "2"}, Component)
	btltest.Conform(t, encrypted, Component)
}

// bothPollers runs a test with one connection, which is read directly, and with two, behind epoll.
func bothPollers(t *testing.T, encrypt string, test func(t *testing.T, a, b *rank, out, in *end)) {
	for _, links := range []string{"1", "2"} {
		t.Run("encrypt="+encrypt+",links="+links, func(t *testing.T) {
			values := settings{"btl_tcp_links": links, "btl_tcp_encrypt": encrypt}
			ranks := start(t, values, values)
			out, in := connect(ranks[0], ranks[1])
			test(t, ranks[0], ranks[1], out[0], in[0])
		})
	}
}

// everyKindOfLink is bothPollers with and without encryption.
func everyKindOfLink(t *testing.T, test func(t *testing.T, a, b *rank, out, in *end)) {
	bothPollers(t, "false", test)
	bothPollers(t, "true", test)
}

func wantFrames(t *testing.T, got *end, want []frame) {
	t.Helper()
	if !got.Got(want) {
		t.Fatalf("the %d frames received are not the %d sent", len(got.Frames), len(want))
	}
}

func TestFramesArriveInOrder(t *testing.T) {
	everyKindOfLink(t, func(t *testing.T, a, b *rank, out, in *end) {
		sizes := []int{0, 1, largestJoined, largestJoined + 1, lookahead - prefixSize, lookahead, largestPayload, largestPayload}
		random := rand.New(rand.NewPCG(1, 2))
		for range 500 {
			sizes = append(sizes, random.IntN(1<<random.IntN(19)))
		}
		var sent []frame
		for n, size := range sizes {
			f := btltest.NewFrame(n, size)
			lent := bytes.Clone(f.Payload)
			btltest.Until(func() bool { return out.Send(&f.Header, lent) }, a, b)
			clear(lent)
			sent = append(sent, f)
		}
		btltest.Until(func() bool { return len(in.Frames) == len(sent) }, a, b)
		wantFrames(t, in, sent)
		if in.InPlace == 0 {
			t.Error("no frame was read into its place")
		}
	})
}

func TestFullLinkRefusesAndWakesWhenThereIsRoom(t *testing.T) {
	everyKindOfLink(t, func(t *testing.T, a, b *rank, out, in *end) {
		woken, wake := context.WithCancel(t.Context())
		a.Sleep(wake)
		sent := clog(t, out)
		if out.Send(&btl.Header{}, nil) {
			t.Fatal("took a frame behind the one in flight")
		}
		btltest.Until(func() bool { return len(in.Frames) == len(sent)-1 }, b)
		<-woken.Done()
		btltest.Until(func() bool { return len(in.Frames) == len(sent) }, a, b)
		wantFrames(t, in, sent)
		if out.InFlight() != 0 {
			t.Error("a delivered frame is in flight")
		}
	})
}

func TestSleepWakesAtOnceForStagedFrames(t *testing.T) {
	everyKindOfLink(t, func(t *testing.T, _, b *rank, out, in *end) {
		for range 3 {
			out.Send(&btl.Header{}, nil)
		}
		for unread := 0; unread < 3*prefixSize; runtime.Gosched() {
			unread, _ = unix.IoctlGetInt(linkOf(in).socket.fd, unix.SIOCINQ)
		}
		btltest.Until(func() bool { return len(in.Frames) > 0 }, b)
		woken, wake := context.WithCancel(t.Context())
		b.Sleep(wake)
		if len(in.Frames) != 1 || woken.Err() == nil {
			t.Fatalf("%d frames delivered, or no wake-up", len(in.Frames))
		}
	})
}

func TestStagedFramesOutliveAChangeOfPoller(t *testing.T) {
	ranks := start(t, nil, nil, nil)
	out, in := connect(ranks[1], ranks[0])
	_, err := linkOf(out[0]).socket.write(make([]byte, 9*prefixSize), nil)
	must(t, err)
	btltest.Until(func() bool { return len(in[0].Frames) == 1 }, ranks[0])
	_, other := ranks[2].Connect(ranks[0])
	btltest.Until(func() bool { return len(in[0].Frames) == 2 }, ranks[0])
	other[0].Close()
	btltest.Until(func() bool { return len(in[0].Frames) == 9 }, ranks[0])
}

// A withdrawing receiver has a place for a frame only when it is first asked.
type withdrawing struct {
	end
	place []byte
	asked int
}

func (w *withdrawing) Place(*btl.Header, int) []byte {
	w.asked++
	if w.asked > 1 {
		return nil
	}
	return w.place
}

func TestAPlaceThatIsTakenBackIsLeftAlone(t *testing.T) {
	everyKindOfLink(t, func(t *testing.T, a, b *rank, out, in *end) {
		w := &withdrawing{place: make([]byte, 1<<20)}
		linkOf(in).in.receiver = w
		out.Send(&btl.Header{}, bytes.Repeat([]byte{1}, len(w.place)))
		btltest.Until(func() bool { return out.Send(&btl.Header{}, []byte("next")) }, a, b)
		btltest.Until(func() bool { return len(w.Frames) == 2 }, a, b)
		if written := bytes.Count(w.place, []byte{1}); written > lookahead || string(w.Frames[1].Payload) != "next" {
			t.Errorf("%d bytes were written, and then came %.10q", written, w.Frames[1].Payload)
		}
	})
}

func TestCloseLosesNothingDespiteUnreadInput(t *testing.T) {
	everyKindOfLink(t, func(t *testing.T, a, b *rank, out, in *end) {
		clog(t, in)
		sent := clog(t, out)
		closed := make(chan error)
		go func() { closed <- a.Close(t.Context()) }()
		btltest.Until(func() bool { return in.Downs != nil }, b)
		must(t, <-closed)
		wantFrames(t, in, sent)
		b.Poll()
		if len(in.Downs) != 1 || in.Send(&btl.Header{}, nil) || in.InFlight() != 0 {
			t.Errorf("after the end: downs %v, %d in flight", in.Downs, in.InFlight())
		}
	})
}

func TestFailedSendStillDeliversWhatArrived(t *testing.T) {
	everyKindOfLink(t, func(t *testing.T, a, b *rank, out, in *end) {
		f := btltest.NewFrame(0, 100)
		out.Send(&f.Header, f.Payload)
		must(t, a.Close(t.Context()))
		for in.Send(&f.Header, nil) {
		}
		btltest.Until(func() bool { return in.Downs != nil }, b)
		wantFrames(t, in, []frame{f})
	})
}

func TestCloseGivesUpWithItsContext(t *testing.T) {
	ranks := start(t, nil, settings{"btl_tcp_rcvbuf": "16k"})
	out, in := connect(ranks[0], ranks[1])
	clog(t, out[0])
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := linkOf(out[0]).linger(ctx); !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "had not taken") {
		t.Fatal(err)
	}
	in[0].Close()
}

func TestOversizedFrameEndsOnlyItsLink(t *testing.T) {
	ranks := start(t, nil, nil, nil)
	toBad, bad := connect(ranks[1], ranks[0])
	toGood, good := connect(ranks[2], ranks[0])
	stream := make([]byte, 2*prefixSize)
	putPrefix(stream[prefixSize:], &btl.Header{}, largestPayload+1)
	_, err := linkOf(toBad[0]).socket.write(stream, nil)
	must(t, err)
	btltest.Until(func() bool { return bad[0].Downs != nil && toBad[0].Downs != nil }, ranks...)
	if len(bad[0].Frames) != 1 || !strings.Contains(bad[0].Downs[0].Error(), "limit") {
		t.Errorf("%d frames, then %v", len(bad[0].Frames), bad[0].Downs)
	}
	toGood[0].Send(&btl.Header{}, nil)
	btltest.Until(func() bool { return len(good[0].Frames) == 1 }, ranks[0])
}

func descriptors(t *testing.T) int {
	open, err := os.ReadDir("/proc/self/fd")
	must(t, err)
	return len(open)
}

func TestClosedLinksLeaveNoDescriptor(t *testing.T) {
	ranks := start(t, nil, nil)
	before := descriptors(t)
	out, in := connect(ranks[0], ranks[1])
	out[0].Close()
	in[0].Close()
	for limit := time.Now().Add(timeout); descriptors(t) > before; runtime.Gosched() {
		if time.Now().After(limit) {
			t.Fatalf("%d descriptors before, %d after", before, descriptors(t))
		}
	}
}

// A sink counts frames, and has one place for all.
type sink struct {
	end
	place  []byte
	frames int
}

func (s *sink) Place(_ *btl.Header, size int) []byte { return s.place[:size] }
func (s *sink) Deliver(*btl.Header, []byte)          { s.frames++ }

func TestSteadyTrafficAllocatesNothing(t *testing.T) {
	bothPollers(t, "false", func(t *testing.T, a, b *rank, out, in *end) {
		s, payload := &sink{place: make([]byte, 1<<20)}, make([]byte, 1<<20)
		linkOf(in).in.receiver = s
		header := new(btl.Header)
		allocations := testing.AllocsPerRun(20, func() {
			for _, size := range []int{8, 4096, 1 << 20} {
				want := s.frames + 1
				for out.Send(header, payload[:size]); s.frames < want; b.Poll() {
					a.Poll()
				}
			}
		})
		if allocations != 0 {
			t.Errorf("%v allocations", allocations)
		}
	})
}
