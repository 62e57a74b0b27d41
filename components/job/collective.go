package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mca/mca/components/pml"
)

// collectiveTag is all that collectives need, as they run one at a time and messages keep their order.
const collectiveTag = pml.AnyTag - 1

type collectiveState struct {
	running sync.Mutex
	// interrupted is why a collective stopped halfway. A later one would take its messages.
	interrupted error
	// skipped counts the collectives that this rank skipped, and whose ballots it has yet to take in.
	skipped int
	// overlapped says that two collectives were called at once, so that their order is unknown.
	overlapped atomic.Bool
	splits     uint64
	// inCheckpoint holds while the program writes or reads its state.
	inCheckpoint atomic.Bool
}

type callKind int

const (
	barrierCall callKind = iota
	broadcastCall
	reduceCall
	allReduceCall
	gatherCall
	allGatherCall
	scatterCall
	allToAllCall
	splitCall
	allocCall
	reallocCall
	freeCall
)

var callNames = [...]string{"Barrier", "Broadcast", "Reduce", "AllReduce", "Gather", "AllGather", "Scatter", "AllToAll", "Split", "Alloc", "Realloc", "Free"}

// A call is what the ranks of a collective must agree on.
type call struct {
	kind callKind
	root int
	// size is the bytes of one rank's share, and element what a reduction takes them for.
	size    int
	element int
	// operation stands for a reduction's Op.
	operation int
}

// ErrMismatch means that a collective moved no data, because its ranks disagreed on the call, or
// one of them gave wrong arguments or skipped it. The group stays usable. Every rank gets it, except
// that a rank whose context had ended before the call gets the context's error.
var ErrMismatch = errors.New("mismatched collective")

// collective runs move once all ranks have agreed on the call. wrong is this rank's objection to
// its own arguments: the others must hear of it, or they would wait for ever.
func (g *Group) collective(ctx context.Context, c call, wrong error, move func() error) error {
	state, name := &g.collectives, callNames[c.kind]
	if state.inCheckpoint.Load() {
		return fmt.Errorf("%s: this rank is in a checkpoint's Save or Restore; make the call before or after that", name)
	}
	whySkip := state.reasonToSkip(ctx)
	if !state.running.TryLock() {
		state.overlapped.Store(true)
		return fmt.Errorf("%s: this rank is in another collective of the group; Split gives each goroutine its own", name)
	}
	defer state.running.Unlock()
	if state.interrupted != nil {
		return fmt.Errorf("%s: an earlier collective of the group was interrupted: %w", name, state.interrupted)
	}
	if whySkip != nil {
		state.interrupted = g.skip(ctx)
		return fmt.Errorf("%s: %w", name, whySkip)
	}
	if err := g.discardSkipped(ctx); err != nil {
		state.interrupted = err
		return fmt.Errorf("%s: %w", name, err)
	}
	if c.root < 0 || c.root >= g.Size() {
		wrong = g.noSuchRank(c.root)
	}
	least, most, err := g.disseminate(ctx, g.ballotOf(c, wrong))
	if err == nil {
		if mismatch := cmp.Or(wrong, disagreement(least, most)); mismatch != nil {
			return fmt.Errorf("%s: %w: %w", name, ErrMismatch, mismatch)
		}
		state.interrupted = errPanicked // stands if an Op does
		err = move()
	}
	if state.interrupted = err; err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

var errPanicked = errors.New("it panicked")

// A ballot is a call as it travels. The rank comes last, so that the least and the most of all
// ballots differ in another field if any two do.
type ballot [ballotFields]int64

const (
	objectsField = iota
	kindField
	rootField
	elementField
	operationField
	sizeField
	rankField
	ballotFields
)

// The values of objectsField, other than 0.
const (
	wrongArguments = iota + 1
	skippedCall
)

func (g *Group) ballotOf(c call, wrong error) ballot {
	b := ballot{
		kindField: int64(c.kind), rootField: int64(c.root), elementField: int64(c.element),
		operationField: int64(c.operation), sizeField: int64(c.size), rankField: int64(g.rank),
	}
	if wrong != nil {
		b[objectsField] = wrongArguments
	}
	return b
}

// disseminate finds the least and the most of the ranks' ballots in log2(size) rounds. It is also a barrier.
func (g *Group) disseminate(ctx context.Context, mine ballot) (least, most ballot, err error) {
	var buffers [4 * ballotFields]int64
	known, heard := buffers[:2*ballotFields], buffers[2*ballotFields:]
	low, high := known[:ballotFields], known[ballotFields:]
	copy(low, mine[:])
	copy(high, mine[:])
	for distance := 1; distance < g.Size(); distance *= 2 {
		if err := g.shift(ctx, distance, Bytes(known), Bytes(heard)); err != nil {
			return least, most, err
		}
		if theirs := heard[:ballotFields]; slices.Compare(theirs, low) < 0 {
			copy(low, theirs)
		}
		if theirs := heard[ballotFields:]; slices.Compare(theirs, high) > 0 {
			copy(high, theirs)
		}
	}
	return ballot(low), ballot(high), nil
}

func disagreement(a, b ballot) error {
	rankA, rankB := a[rankField], b[rankField]
	switch {
	case b[objectsField] == skippedCall:
		return fmt.Errorf("rank %d skipped the call, as its context had ended or it had called two collectives at once", rankB)
	case b[objectsField] != 0:
		return fmt.Errorf("rank %d gave wrong arguments", rankB)
	case a[kindField] != b[kindField]:
		return fmt.Errorf("rank %d called %s, and rank %d %s", rankA, a.callName(), rankB, b.callName())
	case a[rootField] != b[rootField]:
		return fmt.Errorf("rank %d gave the root %d, and rank %d the root %d", rankA, a[rootField], rankB, b[rootField])
	case a[elementField] != b[elementField]:
		return fmt.Errorf("ranks %d and %d gave elements of different types", rankA, rankB)
	case a[operationField] != b[operationField]:
		return fmt.Errorf("ranks %d and %d gave different operations", rankA, rankB)
	case a[sizeField] != b[sizeField]:
		return fmt.Errorf("rank %d gave %d bytes, and rank %d gave %d", rankA, a[sizeField], rankB, b[sizeField])
	}
	return nil
}

func (b ballot) callName() string {
	if kind := b[kindField]; kind >= 0 && kind < int64(len(callNames)) {
		return callNames[kind]
	}
	return "an unknown collective"
}

// Barrier is a collective that blocks until every rank of the group has called it.
func (g *Group) Barrier(ctx context.Context) error {
	return g.collective(ctx, call{kind: barrierCall}, nil, func() error { return nil })
}

// ahead returns the rank at a distance from this one, round the ring. The distance is at least -size.
func (g *Group) ahead(distance int) int { return (g.rank + distance + g.Size()) % g.Size() }

// shift sends to the rank at a distance ahead, and receives from the one as far behind.
func (g *Group) shift(ctx context.Context, distance int, data, buf []byte) error {
	to, from := g.envelope(g.ahead(distance), collectiveTag), g.envelope(g.ahead(-distance), collectiveTag)
	result := g.exchange(ctx, to, data, from, buf)
	return cmp.Or(result.sendErr, result.recvErr)
}

func (g *Group) sendAhead(ctx context.Context, distance int, data []byte) error {
	return g.messenger.Send(ctx, g.envelope(g.ahead(distance), collectiveTag), data, Standard)
}

func (g *Group) recvAhead(ctx context.Context, distance int, buf []byte) error {
	_, err := g.messenger.Recv(ctx, g.envelope(g.ahead(distance), collectiveTag), buf)
	return err
}

// checkWhole objects unless whole has room for exactly one share for each rank.
func (g *Group) checkWhole(whole, share []byte) error {
	if len(whole) != g.Size()*len(share) {
		return fmt.Errorf("%d shares of %d bytes need a buffer of %d, not %d", g.Size(), len(share), g.Size()*len(share), len(whole))
	}
	return nil
}
