package sm

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"testing"
	"unsafe"

	"github.com/mca/mca/components/btl"
)

const smallRing = 4096

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// published makes the segment of one of two ranks.
func published(t *testing.T) (*os.File, *segment, address) {
	file, s, token, err := createSegment(2, smallRing)
	must(t, err)
	t.Cleanup(func() {
		file.Close()
		must(t, s.unmap())
	})
	return file, s, address{PID: os.Getpid(), Token: token, Segment: int(file.Fd()), RingSize: smallRing}
}

// An inbox keeps what a link delivers.
type inbox struct {
	headers  []btl.Header
	payloads [][]byte
	downs    []error
}

func (*inbox) Place(btl.Header, int) []byte { return nil }
func (b *inbox) Down(cause error)           { b.downs = append(b.downs, cause) }

func (b *inbox) Deliver(header btl.Header, payload []byte) {
	b.headers, b.payloads = append(b.headers, header), append(b.payloads, bytes.Clone(payload))
}

// linked returns the two ends of a link, and what the second receives.
func linked(t *testing.T) (from, to *link, got *inbox) {
	_, a, _ := published(t)
	_, b, _ := published(t)
	got = &inbox{}
	from = &link{in: a.ring(1), out: b.ring(0), peer: b, pid: os.Getpid()}
	to = &link{in: b.ring(0), out: a.ring(1), peer: a, pid: os.Getpid(), receiver: got}
	return from, to, got
}

func TestWrongAddressesAreRefused(t *testing.T) {
	_, _, right := published(t)
	s, err := attachSegment(right, 2)
	must(t, err)
	must(t, s.unmap())

	_, _, another := published(t)
	plain, err := os.Create(t.TempDir() + "/plain")
	must(t, err)
	defer plain.Close()
	for name, spoil := range map[string]func(*address){
		"no such process":       func(a *address) { a.PID = math.MaxInt32 },
		"no such descriptor":    func(a *address) { a.Segment = -1 },
		"an ordinary file":      func(a *address) { a.Segment = int(plain.Fd()) },
		"another job's segment": func(a *address) { a.Segment = another.Segment },
		"no token":              func(a *address) { a.Token = "" },
		"an overlong token":     func(a *address) { a.Token = string(make([]byte, 1000)) },
		"a larger ring":         func(a *address) { a.RingSize *= 2 },
		"a smaller ring":        func(a *address) { a.RingSize /= 2 },
		"a negative ring":       func(a *address) { a.RingSize = -smallRing },
		"a ring that overflows": func(a *address) { a.RingSize = math.MaxInt &^ 255 },
	} {
		wrong := right
		spoil(&wrong)
		if _, err := attachSegment(wrong, 2); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
	if _, err := attachSegment(right, 3); !errors.Is(err, errStranger) {
		t.Errorf("another number of ranks gave %v", err)
	}
}

func TestStaleAddressIsRefused(t *testing.T) {
	file, _, stale := published(t)
	must(t, file.Close())
	if _, err := attachSegment(stale, 2); err == nil {
		t.Error("a closed segment was accepted")
	}
	published(t) // it takes the lowest free number, which is the same
	if _, err := attachSegment(stale, 2); !errors.Is(err, errStranger) {
		t.Errorf("a reused descriptor gave %v", err)
	}
}

func TestSegmentCannotShrink(t *testing.T) {
	if file, _, _ := published(t); file.Truncate(0) == nil {
		t.Error("the segment was cut under its mappings")
	}
}

func TestSmallRingWraps(t *testing.T) {
	// The second start takes the frames' numbers past the 32 bits that a stamp has for them.
	for _, first := range []uint64{0, 1<<32 - 2*cellCount} {
		from, to, got := linked(t)
		from.out.cells, from.out.cellsRead, to.in.cells = first, first, first
		from.out.head.cellsRead.Store(first)
		random := rand.New(rand.NewPCG(1, 2))
		reader := &transport{polled: []*link{to}}
		var sent [][]byte
		refusals := 0
		for len(sent) < 20*cellCount {
			payload := make([]byte, []int{0, inlineSize, inlineSize + 1, random.IntN(smallRing / 4), smallRing / 4}[random.IntN(5)])
			for i := range payload {
				payload[i] = byte(len(sent) + i)
			}
			for !from.Send(btl.Header{A: uint64(len(sent))}, payload) {
				if refusals++; from.InFlight() == 0 {
					t.Fatalf("an empty ring refused %d bytes", len(payload))
				}
				reader.Poll()
			}
			sent = append(sent, payload)
		}
		for reader.Poll() {
		}
		if len(got.payloads) != len(sent) || refusals == 0 || from.InFlight() != 0 {
			t.Fatalf("%d of %d frames came, after %d refusals", len(got.payloads), len(sent), refusals)
		}
		for i, payload := range sent {
			if got.headers[i].A != uint64(i) || !bytes.Equal(got.payloads[i], payload) {
				t.Fatalf("frame %d is wrong", i)
			}
		}
	}
}

func TestRingHoldsItsCellsAndNoMore(t *testing.T) {
	from, to, _ := linked(t)
	for from.Send(btl.Header{}, nil) && from.InFlight() < cellCount {
	}
	if from.InFlight() != cellCount || from.Send(btl.Header{}, nil) {
		t.Fatalf("the ring is full at %d frames", from.InFlight())
	}
	for reader := (&transport{polled: []*link{to}}); reader.Poll(); {
	}
	if !from.Send(btl.Header{}, nil) {
		t.Error("taking the frames made no room")
	}
}

func TestOversizedFrameEndsTheLink(t *testing.T) {
	for _, size := range []uint64{smallRing/4 + 1, math.MaxUint32} {
		from, to, got := linked(t)
		from.out.head.cells[0].stamp.Store(1<<32 | size)
		to.poll()
		if to.poll() || to.Send(btl.Header{}, nil) || got.headers != nil || len(got.downs) != 1 || !errors.Is(got.downs[0], errOversized) {
			t.Errorf("a frame of %d bytes gave %+v", size, got)
		}
	}
}

func TestReaderThatRunsAheadGetsNothing(t *testing.T) {
	from, _, _ := linked(t)
	from.out.head.cellsRead.Store(1 << 40)
	from.out.head.bytesRead.Store(1 << 40)
	taken := 0
	for taken <= cellCount && from.Send(btl.Header{}, make([]byte, smallRing/4)) {
		taken++
	}
	if taken != 4 || from.InFlight() > cellCount {
		t.Errorf("the ring took %d quarters, and has %d frames in flight", taken, from.InFlight())
	}
}

func TestLastFramesComeBeforeTheEnd(t *testing.T) {
	from, to, got := linked(t)
	from.Send(btl.Header{}, []byte("last"))
	to.ended.Store(true)
	if to.poll(); len(got.payloads) != 1 || got.downs != nil {
		t.Fatalf("first came %+v", got)
	}
	if to.poll(); len(got.downs) != 1 || !errors.Is(got.downs[0], errEnded) {
		t.Errorf("then came %+v", got)
	}
}

func TestSingleCopyStopsAtAWrongAddressOrARevocation(t *testing.T) {
	a, b, _ := linked(t)
	a.out.head.attached.Store(canWrite | canCopy)
	owner, copier := copyingLink{a}, copyingLink{b}
	remote, local := []byte("theirs"), make([]byte, 6)
	var pin runtime.Pinner
	pin.Pin(&remote[0])
	defer pin.Unpin()
	at := uint64(uintptr(unsafe.Pointer(&remote[0])))
	if err := copier.Read(local, at); err != nil || string(local) != "theirs" {
		t.Fatalf("read %q with %v", local, err)
	}
	if copier.Read(local, 8) == nil || copier.Write(local, 8) == nil {
		t.Error("a copy at an unmapped address succeeded")
	}
	owner.Revoke()
	if read, write := copier.Read(local, at), copier.Write([]byte("mine!!"), at); read == nil || write == nil || string(remote) != "theirs" {
		t.Errorf("after a revocation, reading gave %v and writing %v", read, write)
	}
}
