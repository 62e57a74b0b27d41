package ob1

import (
	"sync"
	"unsafe"

	"github.com/mca/mca/components/rcache"
)

// A pull is a single copy in progress. The receiver reads chunks from the front of the message.
// A sender that is only waiting writes chunks at the back, so that both their cores copy.
type pull struct {
	lane        *lane
	address     uint64
	front, back int // of what neither has taken on
	helped      bool
	puts        int // asked of the sender and not yet done
	active      bool
}

const (
	// chunkSize bounds how long one copy holds the engine's lock.
	chunkSize = 1 << 20
	// smallestPut is the least work that repays asking the sender for it.
	smallestPut = 16 << 10
	// noAddress makes the receiver ask for fragments.
	noAddress = 0
)

// addressOf is safe to hand out: a buffer that an operation points to is on the heap, where nothing moves.
func addressOf(b []byte) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(b)))) }

func (e *engine) startPulling(r *receive, l *lane, address uint64, helped bool) {
	r.pull = pull{lane: l, address: address, back: len(r.buf), helped: helped, active: true}
	r.pinned = e.pinBuffer(r.buf)
	e.pulling = append(e.pulling, r)
}

// pullChunk moves the oldest single copy along by one chunk.
func (e *engine) pullChunk() {
	r := e.pulling[0]
	pull := &r.pull
	for pull.helped && pull.puts < e.recvDepth {
		// The sender never gets more than half of what is still to be copied.
		left := pull.back - pull.front
		size := min(chunkSize, (left-pull.puts*chunkSize)/2)
		if size < smallestPut {
			break
		}
		pull.back -= size
		pull.puts++
		e.mostPuts = max(e.mostPuts, pull.puts)
		h := rangeHeader(kindPut, r.seq, pull.back, size)
		h.C = addressOf(r.buf[pull.back:])
		e.tell(r.peer, h)
	}
	chunk := r.buf[pull.front:min(pull.front+chunkSize, pull.back)]
	if memory := pull.lane.memory; len(chunk) > 0 && (memory == nil || pull.address == noAddress || memory.Read(chunk, pull.address+uint64(pull.front)) != nil) {
		e.tell(r.peer, rangeHeader(kindAccept, r.seq, pull.front, pull.back-pull.front))
		pull.front, chunk = pull.back, nil
	}
	r.peer.moved++
	if pull.front += len(chunk); pull.front == pull.back {
		e.leavePulling(r)
	}
	e.filled(r, len(chunk))
}

func (e *engine) leavePulling(r *receive) {
	if r.pull.active {
		r.pull.active, e.pulling = false, without(e.pulling, r)
	}
}

// stranded keeps alive the buffers of failed receives that a peer was asked to write to. The peer
// may yet do so, and the memory must not have become something else by then.
var stranded struct {
	sync.Mutex
	buffers [][]byte
}

func (e *engine) stopPulling(r *receive) {
	e.leavePulling(r)
	if r.pinned != nil {
		r.pinned.Release()
	}
	if r.missing > 0 && r.pull.puts > 0 {
		stranded.Lock()
		defer stranded.Unlock()
		stranded.buffers = append(stranded.buffers, r.buf)
	}
}

// pinBuffer locks a buffer through the cache if the settings ask for that. Locked whole, it is
// held for the transfer. Its chunks are not, so the cache's limits bound what stays locked.
// A buffer that cannot be locked is copied all the same.
func (e *engine) pinBuffer(buf []byte) rcache.Registration {
	if !e.pin || e.cache == nil || len(buf) == 0 {
		return nil
	}
	if !e.pinByChunk {
		whole, _ := e.cache.Register(buf)
		return whole
	}
	for len(buf) > 0 {
		// Chunks end on aligned addresses, so that two never share a page and displace each other.
		size := min(len(buf), chunkSize-int(addressOf(buf)%chunkSize))
		if chunk, err := e.cache.Register(buf[:size]); err == nil {
			chunk.Release()
		}
		buf = buf[size:]
	}
	return nil
}
