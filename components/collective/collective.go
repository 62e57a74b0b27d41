// Package collective has the calls that all ranks (processes) of a group make together, such as a
// broadcast or a sum over all ranks. Programs use them through package job, which describes each one.
//
// Every call begins with the ranks comparing its name and arguments, so that a wrong call is an error
// on all of them and not a hang. [Group.Run] gives the same check to the collectives of other packages.
//
// To add a collective, describe it in a [Call] and give [Group.Run] a body that moves the data with shift,
// sendAhead and recvAhead, or agrees on something through [Group.Exchange]. A rank whose own arguments are
// wrong sets Call.Invalid and calls Run all the same: no rank then runs the body, and all get [ErrMismatch].
// A body must not call another collective of the group.
package collective

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/pml/group"
	"github.com/mca/mca/components/rte/agree"
)

// Tag marks the messages of collectives. One is enough, as they run one at a time and messages keep their order.
const Tag = pml.AnyTag - 1

// ErrMismatch means that a collective moved no data, because its ranks disagreed on the call, or
// one of them gave wrong arguments or skipped it. The group stays usable.
var ErrMismatch = errors.New("mismatched collective")

var (
	errPanicked   = errors.New("it panicked")
	errOverlapped = errors.New("this rank has called two collectives of the group at once, so their order is unknown")
)

// A Group runs the collectives of a group, one at a time. Each blocks until this rank has done its part.
type Group struct {
	*group.Group
	// inCheckpoint is shared by all the groups of a rank.
	inCheckpoint *atomic.Bool
	// overlapped says that two collectives were called at once.
	overlapped atomic.Bool

	// running is held during a collective, and guards the rest.
	running sync.Mutex
	// interrupted is why a collective stopped halfway. A later one would take its messages.
	interrupted error
	// skipped counts the collectives that this rank skipped, and whose signatures it has yet to receive.
	skipped int
	splits  uint64
}

// New takes the group of all ranks. [Group.Split] makes the others.
func New(all *group.Group) *Group { return &Group{Group: all, inCheckpoint: new(atomic.Bool)} }

// InCheckpoint calls the program's function that writes or reads its state. Meanwhile the collectives
// of all this rank's groups fail at once, since their messages would wait for the checkpoint to end.
func (g *Group) InCheckpoint(use func() error) error {
	g.inCheckpoint.Store(true)
	defer g.inCheckpoint.Store(false)
	return use()
}

// A Call is what the ranks of a collective must agree on. Fields that do not apply stay zero.
type Call struct {
	// Name has at most 16 bytes.
	Name string
	Root int
	// Size is the number of bytes in one rank's share.
	Size int
	// Element is the type of the data, which must hold no pointers.
	Element reflect.Type
	// Operation is the name of a reduction's operation.
	Operation string
	// Invalid says what is wrong with this rank's arguments. The other ranks are told, or they would wait for ever.
	Invalid error
}

// Run calls body once all ranks have agreed on the call. If body fails, so do the group's later
// collectives, unless all ranks know of the error (see [agree.AllKnow]).
func (g *Group) Run(ctx context.Context, c Call, body func() error) error {
	if err := g.run(ctx, c, body); err != nil {
		return fmt.Errorf("%s: %w", c.Name, err)
	}
	return nil
}

func (g *Group) run(ctx context.Context, c Call, body func() error) error {
	if g.inCheckpoint.Load() {
		return errors.New("this rank is in a checkpoint's Save or Restore; make the call before or after that")
	}
	whySkip := ctx.Err()
	if g.overlapped.Load() {
		whySkip = errOverlapped
	}
	if !g.running.TryLock() {
		g.overlapped.Store(true)
		return errors.New("this rank is in another collective of the group; Split gives each goroutine its own")
	}
	defer g.running.Unlock()
	if g.interrupted != nil {
		return fmt.Errorf("an earlier collective of the group was interrupted: %w", g.interrupted)
	}
	if whySkip != nil {
		g.interrupted = g.skip(ctx)
		return whySkip
	}
	c.Invalid = cmp.Or(c.Invalid, checkElement(c.Element))
	if c.Root < 0 || c.Root >= g.Size() {
		c.Invalid = g.NoSuchRank(c.Root)
	}
	all, err := g.compareSignatures(ctx, signatureOf(c, g.Rank()))
	if err != nil {
		g.interrupted = err
		return err
	}
	if mismatch := cmp.Or(c.Invalid, all.mismatch()); mismatch != nil {
		return fmt.Errorf("%w: %w", ErrMismatch, mismatch)
	}
	g.interrupted = errPanicked // stays if body does not return
	err = body()
	g.interrupted = err
	if err != nil && agree.AllKnow(err) {
		g.interrupted = nil
	}
	return err
}

// Barrier returns once every rank has called it. Comparing the call is all that it needs.
func (g *Group) Barrier(ctx context.Context) error {
	return g.Run(ctx, Call{Name: "Barrier"}, func() error { return nil })
}

// ahead returns the rank at a distance from this one, wrapping round after the last. The distance is at least -size.
func (g *Group) ahead(distance int) int { return (g.Rank() + distance + g.Size()) % g.Size() }

// shift sends to the rank at a distance ahead, and receives from the one as far behind.
func (g *Group) shift(ctx context.Context, distance int, data, buf []byte) error {
	_, sendErr, recvErr := g.SendRecv(ctx, g.Envelope(g.ahead(distance), Tag), data, g.Envelope(g.ahead(-distance), Tag), buf)
	return cmp.Or(sendErr, recvErr)
}

func (g *Group) sendAhead(ctx context.Context, distance int, data []byte) error {
	return g.Messenger.Send(ctx, g.Envelope(g.ahead(distance), Tag), data, pml.Standard)
}

func (g *Group) recvAhead(ctx context.Context, distance int, buf []byte) error {
	_, err := g.Messenger.Recv(ctx, g.Envelope(g.ahead(distance), Tag), buf)
	return err
}

// checkWhole fails unless whole has room for exactly one share for each rank.
func (g *Group) checkWhole(whole, share []byte) error {
	if len(whole) != g.Size()*len(share) {
		return fmt.Errorf("%d shares of %d bytes need a buffer of %d, not %d", g.Size(), len(share), g.Size()*len(share), len(whole))
	}
	return nil
}
