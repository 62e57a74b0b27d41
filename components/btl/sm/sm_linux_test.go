package sm

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/btl/btltest"
)

const smallRing = 4096

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestConformance(t *testing.T) {
	btltest.Conform(t, nil, Component)
	btltest.Conform(t, map[string]string{"btl_sm_ring_size": "4k", "btl_sm_single_copy_mechanism": "none"}, Component)
}

// linked returns the two ends of a link, and what the second receives.
func linked(t *testing.T) (from, to *link, got *btltest.End) {
	small := map[string]string{"btl_sm_ring_size": fmt.Sprint(smallRing)}
	ranks := btltest.Ranks(t, []map[string]string{small, small}, Component)
	dialed, accepted := ranks[0].Connect(ranks[1])
	return dialed[0].Link.(*link), accepted[0].Link.(*link), accepted[0]
}

func TestWrongSegmentsAreRefused(t *testing.T) {
	right := segment{smallRing, 2 * smallRing}
	file, err := right.create()
	must(t, err)
	defer file.Close()
	memory, toAcceptor, toDialer, err := right.mapFile(file)
	must(t, err)
	must(t, unix.Munmap(memory))
	if len(toAcceptor.data) != smallRing || len(toDialer.data) != 2*smallRing {
		t.Errorf("the rings have %d and %d bytes", len(toAcceptor.data), len(toDialer.data))
	}
	for name, wrong := range map[string]segment{
		"a larger ring":         {smallRing, 4 * smallRing},
		"a smaller ring":        {smallRing, smallRing},
		"a negative ring":       {-smallRing, 4 * smallRing},
		"no ring":               {0, 3 * smallRing},
		"unaligned rings":       {smallRing + 8, 2*smallRing - 8},
		"a ring that overflows": {math.MaxInt &^ 255, smallRing},
	} {
		if _, _, _, err := wrong.mapFile(file); !errors.Is(err, errWrongSegment) {
			t.Errorf("%s gave %v", name, err)
		}
	}
	if _, _, _, err := right.mapFile(nil); err == nil {
		t.Error("no file was accepted")
	}
	if info, err := file.Stat(); err != nil || info.Mode().Perm() != 0o600 || file.Truncate(0) == nil {
		t.Errorf("the segment is not private, or was cut under its mappings (%v)", err)
	}
}

func TestStaleAddressIsRefused(t *testing.T) {
	ranks := btltest.Ranks(t, make([]map[string]string, 2), Component)
	must(t, ranks[1].Close(t.Context()))
	btltest.Ranks(t, make([]map[string]string, 2), Component) // another job
	for _, published := range [][]byte{ranks[1].Address, nil, []byte("{}")} {
		if _, err := ranks[0].Dial(t.Context(), 1, published); err == nil {
			t.Errorf("%q was dialed", published)
		}
	}
}

func TestWrongGreetingsCostTheJobNothing(t *testing.T) {
	ranks := btltest.Ranks(t, make([]map[string]string, 2), Component)
	var at address
	must(t, json.Unmarshal(ranks[1].Address, &at))
	for _, packet := range []string{"", "junk", `{"Rank":0,"RingSize":4096}`} {
		conn, err := net.Dial("unixpacket", at.Socket)
		must(t, err)
		defer conn.Close()
		if packet != "" {
			_, err = conn.Write([]byte(packet))
			must(t, err)
			_, err = io.Copy(io.Discard, conn) // until it hangs up
			must(t, err)
		}
	}
	ranks[0].Connect(ranks[1])
}

func TestSmallRingWraps(t *testing.T) {
	// The second start takes the frames' numbers past the 32 bits that a stamp has for them.
	for _, first := range []uint64{0, 1<<32 - 2*cellCount} {
		from, to, got := linked(t)
		from.out.cells, from.out.cellsRead, to.in.cells = first, first, first
		from.out.head.cellsRead.Store(first)
		random := rand.New(rand.NewPCG(1, 2))
		reader := to.transport
		var sent [][]byte
		refusals := 0
		for len(sent) < 20*cellCount {
			payload := make([]byte, []int{0, inlineSize, inlineSize + 1, random.IntN(smallRing / 4), smallRing / 4}[random.IntN(5)])
			for i := range payload {
				payload[i] = byte(len(sent) + i)
			}
			for !from.Send(&btl.Header{byte(len(sent)), byte(len(sent) >> 8)}, payload) {
				refusals++
				if from.InFlight() == 0 {
					t.Fatalf("an empty ring refused %d bytes", len(payload))
				}
				reader.Poll()
			}
			sent = append(sent, payload)
		}
		for reader.Poll() {
		}
		if len(got.Frames) != len(sent) || refusals == 0 || from.InFlight() != 0 {
			t.Fatalf("%d of %d frames came, after %d refusals", len(got.Frames), len(sent), refusals)
		}
		for i, payload := range sent {
			if got.Frames[i].Header != (btl.Header{byte(i), byte(i >> 8)}) || !bytes.Equal(got.Frames[i].Payload, payload) {
				t.Fatalf("frame %d is wrong", i)
			}
		}
	}
}

func TestRingHoldsItsCellsAndNoMore(t *testing.T) {
	from, to, _ := linked(t)
	for from.Send(&btl.Header{}, nil) && from.InFlight() < cellCount {
	}
	if from.InFlight() != cellCount || from.Send(&btl.Header{}, nil) {
		t.Fatalf("the ring is full at %d frames", from.InFlight())
	}
	for reader := to.transport; reader.Poll(); {
	}
	if !from.Send(&btl.Header{}, nil) {
		t.Error("taking the frames made no room")
	}
}

func TestOversizedFrameEndsTheLink(t *testing.T) {
	for _, size := range []uint64{smallRing/4 + 1, math.MaxUint32} {
		from, to, got := linked(t)
		from.out.head.cells[0].stamp.Store(1<<32 | size)
		to.poll()
		if to.poll() || to.Send(&btl.Header{}, nil) || got.Frames != nil || len(got.Downs) != 1 || !errors.Is(got.Downs[0], errOversized) {
			t.Errorf("a frame of %d bytes gave %+v", size, got)
		}
	}
}

func TestReaderThatRunsAheadGetsNothing(t *testing.T) {
	from, _, _ := linked(t)
	from.out.head.cellsRead.Store(1 << 40)
	from.out.head.bytesRead.Store(1 << 40)
	taken := 0
	for taken <= cellCount && from.Send(&btl.Header{}, make([]byte, smallRing/4)) {
		taken++
	}
	if taken != 4 || from.InFlight() > cellCount {
		t.Errorf("the ring took %d quarters, and has %d frames in flight", taken, from.InFlight())
	}
}

func TestLastFramesComeBeforeTheEnd(t *testing.T) {
	from, to, got := linked(t)
	from.Send(&btl.Header{}, []byte("last"))
	from.conn.Close()
	for !to.ended.Load() {
		runtime.Gosched()
	}
	to.poll()
	if len(got.Frames) != 1 || got.Downs != nil {
		t.Fatalf("first came %+v", got)
	}
	to.poll()
	if len(got.Downs) != 1 || !errors.Is(got.Downs[0], errEnded) {
		t.Errorf("then came %+v", got)
	}
}

func TestSingleCopyStopsAtAWrongAddress(t *testing.T) {
	l, _, _ := linked(t)
	if local := make([]byte, 6); l.memory.Read(local, 8) == nil || l.memory.Write(local, 8) == nil {
		t.Error("a copy at an unmapped address succeeded")
	}
}

func TestRevokeReportsAWriteThatMayStillLand(t *testing.T) {
	owner, stopped, _ := linked(t)
	stopped.out.head.copying.Store(true)
	if owner.memory.Revoke() {
		t.Error("a write under way was not reported")
	}
	stopped.conn.Close()
	for !owner.ended.Load() {
		runtime.Gosched()
	}
	if !owner.memory.Revoke() {
		t.Error("a peer that has ended is taken to be writing")
	}
}

func TestOneWakeUpEndsTheRequestAtEveryPeer(t *testing.T) {
	ranks := btltest.Ranks(t, make([]map[string]string, 3), Component)
	first, _ := ranks[1].Connect(ranks[0])
	second, _ := ranks[2].Connect(ranks[0])
	woken := make(chan struct{}, 8)
	ranks[0].Sleep(func() { woken <- struct{}{} })
	first[0].Send(&btl.Header{}, nil)
	<-woken
	ranks[0].Poll()
	if second[0].Link.(*link).out.head.readerSleeps.Load() != 0 {
		t.Error("the other peer would still make a system call")
	}
}
