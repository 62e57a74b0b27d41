package ob1

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/mca/mca/components/btl/btltest"
	"github.com/mca/mca/components/pml/ob1/internal/frame"
	"github.com/mca/mca/components/rcache"
)

const testChunk = 64 << 10

// A ledger is a cache that only keeps count. It is also a Memory that checks each copy against the count.
type ledger struct {
	rcache.Cache
	t       *testing.T
	entries []*ledgerEntry
	// data and buf are the two ends of the message.
	data, buf []byte

	reads, writes, largestCopy int
	// pinnedAtFirstCopy counts entries, and mostHeld the holds at any copy.
	pinnedAtFirstCopy, mostHeld int
}

type ledgerEntry struct {
	rcache.Registration
	start, end uint64
	holds      int
}

func (e *ledgerEntry) Release() { e.holds-- }

func (e *ledgerEntry) Covers(buf []byte) bool {
	return e.start <= addressOf(buf) && addressOf(buf)+uint64(len(buf)) <= e.end
}

func (l *ledger) Find(buf []byte) ([]rcache.Registration, error) {
	for _, e := range l.entries {
		if e.Covers(buf) {
			e.holds++
			return []rcache.Registration{e}, nil
		}
	}
	return nil, nil
}

func (l *ledger) Register(buf []byte) (rcache.Registration, error) {
	if found, _ := l.Find(buf); found != nil {
		return found[0], nil
	}
	e := &ledgerEntry{start: addressOf(buf), end: addressOf(buf) + uint64(len(buf)), holds: 1}
	l.entries = append(l.entries, e)
	return e, nil
}

func (l *ledger) held() (holds int) {
	for _, e := range l.entries {
		holds += e.holds
	}
	return holds
}

func (l *ledger) Revoke() bool { return true }

func (l *ledger) Read(local []byte, remote uint64) error {
	l.reads++
	l.copy(local, l.data[remote-addressOf(l.data):][:len(local)])
	return nil
}

func (l *ledger) Write(local []byte, remote uint64) error {
	l.writes++
	l.copy(l.buf[remote-addressOf(l.buf):][:len(local)], local)
	return nil
}

func (l *ledger) copy(to, from []byte) {
	if l.reads+l.writes == 1 {
		l.pinnedAtFirstCopy = len(l.entries)
	}
	l.largestCopy, l.mostHeld = max(l.largestCopy, len(to)), max(l.mostHeld, l.held())
	// A copy spans two chunks at most, so its ends lie in all that it touches.
	for _, end := range [][]byte{to[:1], to[len(to)-1:], from[:1], from[len(from)-1:]} {
		if !slices.ContainsFunc(l.entries, func(e *ledgerEntry) bool { return e.holds > 0 && e.Covers(end) }) {
			l.t.Errorf("copy %d touches memory that is not held", l.reads+l.writes)
		}
	}
	copy(to, from)
}

// newPinningBench is for a message of 20 chunks, whose two ends are aligned differently.
func newPinningBench(t *testing.T, byChunk bool) (*bench, *ledger) {
	const size = 20 * testChunk
	b := newBench(true)
	l := &ledger{t: t, data: btltest.NewFrame(0, size+100).Payload[100:], buf: make([]byte, size+5000)[5000:]}
	b.path.Memory, b.path.Traits.MaxRDMASize = l, testChunk
	b.sender.cache, b.sender.pin, b.sender.pinByChunk = l, true, byChunk
	return b, l
}

// transfer moves the ledger's message, and counts anew.
func (l *ledger) transfer(b *bench) {
	l.t.Helper()
	clear(l.buf)
	l.reads, l.writes = 0, 0
	sent, received := b.begin(l.data, l.buf)
	b.run(l.t)
	if !sent.done || !received.done || errors.Join(sent.err, received.err) != nil || !bytes.Equal(l.buf, l.data) {
		l.t.Fatalf("after the frames %v, the send is %+v and the receive %+v", b.kinds, sent, received)
	}
	if l.held() != 0 || b.receiver.puts.inUse() != 0 || l.largestCopy > testChunk {
		l.t.Errorf("%d holds and %d puts are left, and the largest copy had %d bytes", l.held(), b.receiver.puts.inUse(), l.largestCopy)
	}
}

func TestPinningIsPipelinedUntilTheBufferIsCached(t *testing.T) {
	b, l := newPinningBench(t, true)
	l.transfer(b)
	// The receiver holds a chunk for each put, and the sender the two that one put can span.
	if most := b.receiver.recvDepth + 2; l.reads > 0 || l.pinnedAtFirstCopy > most || l.mostHeld > most {
		t.Errorf("%d reads; %d chunks were pinned before the first copy, and %d held at once", l.reads, l.pinnedAtFirstCopy, l.mostHeld)
	}
	pinned := len(l.entries)
	l.transfer(b)
	if l.reads == 0 || l.writes == 0 || len(l.entries) != pinned {
		t.Errorf("the second time: %d reads, %d writes and %d new entries", l.reads, l.writes, len(l.entries)-pinned)
	}
}

func TestWithoutThePipelineBuffersArePinnedWhole(t *testing.T) {
	b, l := newPinningBench(t, false)
	l.transfer(b)
	if l.pinnedAtFirstCopy != 2 || len(l.entries) != 2 {
		t.Errorf("%d entries before the first copy, and %d in all", l.pinnedAtFirstCopy, len(l.entries))
	}
}

func TestTheFreeListBoundsPuts(t *testing.T) {
	for _, most := range []int{1, 2} {
		b, l := newPinningBench(t, true)
		b.receiver.pools.most = most
		l.transfer(b)
		if b.receiver.mostPuts != most {
			t.Errorf("%d puts at once, with a limit of %d", b.receiver.mostPuts, most)
		}
	}
}

func TestAPipelineFallsBackOnFragments(t *testing.T) {
	b, l := newPinningBench(t, true)
	b.path.Memory = &b.link // which cannot write
	l.transfer(b)

	b, l = newPinningBench(t, true)
	_, received := b.begin(l.data, l.buf)
	b.path.Memory = nil // as when that link ends, and another is left
	b.run(t)
	if !received.done || !bytes.Equal(l.buf, l.data) || !slices.Contains(b.kinds, frame.Accept) {
		t.Errorf("after the frames %v, the receive is %+v", b.kinds, received)
	}
}

func TestAPipelineStopsAtTheEndOfAShortBuffer(t *testing.T) {
	for _, size := range []int{0, 10, 3 * testChunk} {
		b, l := newPinningBench(t, true)
		sent, received := b.begin(l.data, l.buf[:size])
		b.run(t)
		if !sent.done || received.err == nil || !bytes.Equal(l.buf, append(l.data[:size:size], make([]byte, len(l.buf)-size)...)) {
			t.Errorf("into %d bytes: the send is %+v and the receive %+v", size, sent, received)
		}
	}
}

func TestAFailedPipelineHoldsNothing(t *testing.T) {
	b, l := newPinningBench(t, true)
	b.begin(l.data, l.buf)
	before := l.held()
	b.receiver.fail(errSilent)
	if before == 0 || l.held() != 0 || b.receiver.puts.inUse() != 0 {
		t.Errorf("%d holds before; %d holds and %d puts after", before, l.held(), b.receiver.puts.inUse())
	}
}

func TestASenderKeepsToItsOwnLimit(t *testing.T) {
	b, l := newPinningBench(t, true)
	b.begin(l.data, l.buf)
	b.path.Traits.MaxRDMASize = 4096 // the first puts have been asked for
	b.run(t)
	if l.largestCopy != 4096 || !bytes.Equal(l.buf, l.data) {
		t.Errorf("the largest copy had %d bytes", l.largestCopy)
	}
}
