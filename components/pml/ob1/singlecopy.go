package ob1

import (
	"cmp"
	"slices"

	"github.com/mca/mca/components/bml"
	"github.com/mca/mca/components/pml/ob1/internal/frame"
	"github.com/mca/mca/components/pml/ob1/internal/list"
)

// A pull is a single copy in progress, at its receiver. That reads chunks from the front of the message.
// A sender that is only waiting writes chunks at the back, so that both their cores copy.
// A sender that locks its buffer as it goes writes all of them, from the front.
type pull struct {
	path                  *bml.Path
	address               uint64
	pinned                pins
	front, back           int // of what neither has taken on
	senderWaits, putsOnly bool
	puts                  list.List[put]
	putCount              int
	active                bool
	node                  list.Node[receive]
}

// A put is a chunk that the sender has been asked to write. Open MPI calls it an RDMA fragment.
type put struct {
	offset, end uint64
	// missing falls in steps if the sender cannot write, and sends fragments instead.
	missing int
	pinned  pins
	node    list.Node[put]
}

const (
	// defaultChunkSize bounds how long one copy holds the lock, on a link that states no limit.
	defaultChunkSize = 1 << 20
	// smallestPut is the least work that repays asking the sender for help.
	smallestPut = 16 << 10
	// noAddress makes the receiver ask for fragments.
	noAddress = 0
)

func chunkSizeOf(path *bml.Path) int { return cmp.Or(path.Traits.MaxRDMASize, defaultChunkSize) }

func (r *receiver) startPull(op *receive, path *bml.Path, offer *frame.Start, address uint64) {
	op.pull = pull{
		path: path, address: address, pinned: r.pinWhole(op.buf), back: len(op.buf),
		senderWaits: offer.SenderWaits, putsOnly: offer.PutsOnly && len(op.buf) > 0,
	}
	if op.pull.putsOnly {
		r.askForNextPuts(op)
		return
	}
	op.pull.active = true
	r.pulling.Push(&op.pull.node, op)
	r.out.markBusy()
}

// pullChunk moves the oldest single copy that this rank reads, if there is one, along by one chunk.
func (r *receiver) pullChunk() {
	op := r.pulling.First()
	if op == nil {
		return
	}
	r.askForHelp(op)
	pull := &op.pull
	size := min(chunkSizeOf(pull.path), pull.back-pull.front)
	if size > 0 && !r.read(op, size) {
		r.askForFragments(op)
		size = 0
	}
	r.out.activity++
	pull.front += size
	if pull.front == pull.back {
		r.stopPulling(op)
	}
	r.filled(op, size)
}

// read copies a chunk from the front, and reports whether it could.
func (r *receiver) read(op *receive, size int) bool {
	pull := &op.pull
	if pull.path.Memory == nil || pull.address == noAddress {
		return false
	}
	defer r.pinChunks(op.buf, pull.front, size, chunkSizeOf(pull.path)).release()
	return pull.path.Memory.Read(op.buf[pull.front:][:size], pull.address+uint64(pull.front)) == nil
}

// askForFragments gives up the single copy for what neither rank has taken on.
func (r *receiver) askForFragments(op *receive) {
	pull := &op.pull
	r.out.sendOrQueue(frame.NewPart(frame.Accept, op.seq, pull.front, pull.back-pull.front).Header())
	pull.front = pull.back
}

// askForHelp gives a waiting sender chunks at the back.
func (r *receiver) askForHelp(op *receive) {
	pull := &op.pull
	chunkSize := chunkSizeOf(pull.path)
	for pull.senderWaits && pull.path.Memory != nil && r.hasRoomForPut(pull) {
		// The sender never gets more than half of what is still to be copied.
		size := min(chunkSize, (pull.back-pull.front-pull.putCount*chunkSize)/2)
		if size < smallestPut {
			return
		}
		pull.back -= size
		r.askForPut(op, pull.back, size)
	}
}

// askForNextPuts fills the pipeline of a message that the sender alone copies.
func (r *receiver) askForNextPuts(op *receive) {
	pull := &op.pull
	for pull.front < pull.back && r.hasRoomForPut(pull) {
		if pull.path.Memory == nil {
			r.askForFragments(op)
			return
		}
		_, end := chunkAround(op.buf, pull.front, chunkSizeOf(pull.path))
		r.askForPut(op, pull.front, end-pull.front)
		pull.front = end
	}
}

// hasRoomForPut allows every message one, whatever the free list's limit, so that none can be stuck.
func (r *receiver) hasRoomForPut(p *pull) bool {
	return p.putCount == 0 || p.putCount < r.recvDepth && !r.puts.exhausted(r.pools)
}

func (r *receiver) askForPut(op *receive, offset, size int) {
	pull, asked := &op.pull, r.puts.take(r.pools)
	*asked = put{
		offset: uint64(offset), end: uint64(offset + size), missing: size,
		pinned: r.pinChunks(op.buf, offset, size, chunkSizeOf(pull.path)),
	}
	pull.puts.Push(&asked.node, asked)
	pull.putCount++
	r.mostPuts = max(r.mostPuts, pull.putCount)
	request := frame.NewPart(frame.Put, op.seq, offset, size)
	request.Address = addressOf(op.buf[offset:])
	r.out.sendOrQueue(request.Header())
}

// putAround returns the put that a part of the message lies in, or nil.
func (p *pull) putAround(part frame.Part) *put {
	for asked := range p.puts.All {
		if part.Offset >= asked.offset && part.Offset+part.Size <= asked.end && int(part.Size) <= asked.missing {
			return asked
		}
	}
	return nil
}

// putFilled counts bytes of a put that have come.
func (r *receiver) putFilled(op *receive, asked *put, n int) {
	asked.missing -= n
	if asked.missing > 0 {
		return
	}
	r.freePut(&op.pull, asked)
	if op.pull.putsOnly {
		r.askForNextPuts(op)
	}
}

func (r *receiver) freePut(p *pull, asked *put) {
	p.puts.Remove(&asked.node)
	p.putCount--
	asked.pinned.release()
	*asked = put{}
	r.puts.give(asked, r.pools)
}

func (r *receiver) stopPulling(op *receive) {
	if op.pull.active {
		op.pull.active = false
		r.pulling.Remove(&op.pull.node)
	}
}

// endPull lets go of all that a single copy holds, finished or not.
func (r *receiver) endPull(op *receive) {
	r.stopPulling(op)
	for op.pull.putCount > 0 {
		r.freePut(&op.pull, op.pull.puts.First())
	}
	op.pull.pinned.release()
}

// write is the sender's side of a put, whose range is valid. It reports whether it could copy.
func (s *sender) write(op *send, request frame.Part) bool {
	memory, chunkSize := op.offered.Memory, chunkSizeOf(op.offered)
	if memory == nil {
		return false
	}
	if op.pinned == nil {
		defer s.pinChunks(op.data, int(request.Offset), int(request.Size), chunkSize).release()
	}
	address := request.Address
	// The receiver's limit may be higher than this rank's.
	for chunk := range slices.Chunk(op.data[request.Offset:][:request.Size], chunkSize) {
		if memory.Write(chunk, address) != nil {
			return false
		}
		address += uint64(len(chunk))
	}
	return true
}
