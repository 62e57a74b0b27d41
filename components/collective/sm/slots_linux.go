package sm

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/mca/mca/components/collective"
	"github.com/mca/mca/components/pml"
)

// slots is one rank's view of a group's shared memory.
//
// The ranks go through numbered steps together. In each, a rank fills its slot, publishes the step's number,
// waits for all the others to do so, and reads their slots. It has two slots and uses them in turn. So by
// the time that it fills one again, every rank has published the step between, and is done with reading.
type slots struct {
	group *collective.Group
	// capacity is the size of a slot's data.
	capacity int
	shared   *groupHead
	ranks    []rankMemory
	waiter   waiter
	// describeWait is the method lateRanks, bound once so that a wait does not allocate.
	describeWait func() []pml.Pending

	// step is the last that this rank published or skipped.
	step uint64
	// behind says that it skipped that step, and so has not seen the others reach it.
	behind bool
}

// line keeps what different ranks write apart. It is two cache lines, as CPUs fetch them in pairs.
const line = 128

type groupHead struct {
	// sleepers counts the ranks that sleep, or are about to.
	sleepers atomic.Int32
}

type rankHead struct {
	// skipped is the last step that the rank skipped.
	skipped atomic.Uint64
	// alarm is what other ranks sleep on while they wait for this one.
	alarm alarm
}

// A slotHead shares its cache line with the start of the data, so that a small call moves only that line.
type slotHead struct {
	step atomic.Uint64
	// digest is that of the slot's comparison, which is read only if the digests differ.
	digest uint64
}

type slot struct {
	*slotHead
	comparison *collective.Comparison
	data       []byte
}

type rankMemory struct {
	*rankHead
	slots [2]slot
}

func openSlots(ctx context.Context, g *collective.Group, slotSize int) (*slots, error) {
	const headSize = int(unsafe.Sizeof(slotHead{}))
	const _ = uint(line - collective.ComparisonSize) // a comparison fits a line
	capacity := slotSize / line * line
	memory, err := shareSegment(ctx, g, line+g.Size()*(line+2*(2*line+capacity)))
	if err != nil {
		return nil, err
	}
	rest := memory
	take := func(size int) unsafe.Pointer {
		start := unsafe.Pointer(&rest[0])
		rest = rest[size:]
		return start
	}
	s := &slots{group: g, capacity: capacity, shared: (*groupHead)(take(line)), ranks: make([]rankMemory, g.Size())}
	s.describeWait = s.lateRanks
	s.waiter = waiter{group: g, sleepers: &s.shared.sleepers, policy: g.Messenger.WaitPolicy()}
	for rank := range s.ranks {
		s.ranks[rank].rankHead = (*rankHead)(take(line))
		for turn := range 2 {
			comparison, head := take(line), take(line+capacity)
			s.ranks[rank].slots[turn] = slot{(*slotHead)(head), (*collective.Comparison)(comparison), unsafe.Slice((*byte)(unsafe.Add(head, headSize)), capacity)}
		}
	}
	// A group needs no freeing, so only the collector knows when its memory is out of use.
	runtime.AddCleanup(s, unmap, memory)
	return s, nil
}

// outbox returns this rank's slot for the next step.
func (s *slots) outbox() []byte { return s.ranks[s.group.Rank()].slots[(s.step+1)%2].data }

// inbox returns a rank's slot of the last step.
func (s *slots) inbox(rank int) []byte { return s.ranks[rank].slots[s.step%2].data }

// reached reports whether the rank has published or skipped a step.
func (r *rankMemory) reached(step uint64) bool {
	return r.slots[step%2].step.Load() >= step || r.skipped.Load() >= step
}

// begin comes first in a call. It makes the outbox safe to fill.
func (s *slots) begin(ctx context.Context) error {
	if !s.behind {
		return nil
	}
	s.behind = false
	return s.awaitAll(ctx)
}

func (s *slots) awaitAll(ctx context.Context) error {
	for rank := range s.ranks {
		if r := &s.ranks[rank]; !r.reached(s.step) && !s.waiter.spinFor(ctx, r, s.step, shortWait) {
			if err := s.awaitLate(ctx, rank); err != nil {
				return err
			}
		}
	}
	return nil
}

// shortWait is how long a wait may last without being listed among the rank's pending calls.
const shortWait = time.Millisecond

func (s *slots) awaitLate(ctx context.Context, rank int) error {
	defer s.group.NoteWait(s.describeWait)()
	r, spinLeft := &s.ranks[rank], s.waiter.policy.SpinTime-shortWait
	if spinLeft > 0 && s.waiter.spinFor(ctx, r, s.step, spinLeft) {
		return nil
	}
	err := s.waiter.sleep(ctx, rank, r, s.step)
	if err == nil || !errors.Is(err, ctx.Err()) {
		return err
	}
	pending := s.lateRanks()
	if len(pending) == 0 { // they have come just now
		return nil
	}
	for _, p := range s.group.Messenger.Pending() {
		if p.Kind == pml.PendingMessage {
			pending = append(pending, p)
		}
	}
	return &pml.WaitError{Err: err, Pending: pending}
}

func (s *slots) lateRanks() (late []pml.Pending) {
	for rank := range s.ranks {
		if !s.ranks[rank].reached(s.step) {
			late = append(late, s.group.WaitFor(rank))
		}
	}
	return late
}

// advance publishes the outbox, and waits until the inboxes are full. Unless c is nil, it merges all ranks' comparisons into it.
func (s *slots) advance(ctx context.Context, c *collective.Comparison) error {
	s.step++
	me := &s.ranks[s.group.Rank()]
	mine := &me.slots[s.step%2]
	var digest uint64
	if c != nil {
		digest = c.Digest()
		*mine.comparison, mine.digest = *c, digest
	}
	mine.step.Store(s.step)
	s.waiter.wake(me)
	if c == nil {
		return s.awaitAll(ctx)
	}
	// Once in a call, and here, where it fills the time until the others' steps arrive.
	if err := s.waiter.poll(); err != nil {
		return err
	}
	if err := s.awaitAll(ctx); err != nil {
		return err
	}
	for rank := range s.ranks {
		if theirs := &s.ranks[rank].slots[s.step%2]; digest == 0 || theirs.digest != digest || theirs.step.Load() != s.step {
			s.mergeAll(c)
			break
		}
	}
	return nil
}

func (s *slots) mergeAll(c *collective.Comparison) {
	for rank := range s.ranks {
		if theirs := &s.ranks[rank].slots[s.step%2]; theirs.step.Load() == s.step {
			c.Merge(theirs.comparison)
		} else {
			c.Merge(collective.Skipped(s.group, rank))
		}
	}
}

// skip passes a step without touching a slot, which others may still be reading.
func (s *slots) skip() {
	s.step++
	s.behind = true
	me := &s.ranks[s.group.Rank()]
	me.skipped.Store(s.step)
	s.waiter.wake(me)
}
