// Package collective is the framework for the calls that all ranks (processes) of a group make together,
// such as a broadcast or a sum over all ranks. Programs use them through package job, which describes each one.
//
// A [Group] checks a call's arguments and hands its data to a [Module], which the ranks select together.
// With the data travels a [Comparison] of the call's name and arguments, so that a wrong call is an error
// on all ranks and not a hang. [Group.Run] gives the same check to the collectives of other packages.
//
// To add a collective, describe it in a [Call] and give [Group.Run] a body that moves the data with SendTo,
// RecvFrom and Swap, or agrees on something through [Group.Exchange]. A rank whose own arguments are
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
	"time"

	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/pml/group"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/components/rte/agree"
	"github.com/mca/mca/framework"
)

// Tag marks the messages of collectives. One is enough, as they run one at a time and messages keep their order.
const Tag = pml.AnyTag - 1

// ErrMismatch means that the ranks of a collective disagreed on the call, or that one of them gave
// wrong arguments or skipped it. The call's results are undefined, and the group stays usable.
var ErrMismatch = errors.New("mismatched collective")

var (
	errInCheckpoint = errors.New("this rank is in a checkpoint's Save or Restore; make the call before or after that")
	errBusy         = errors.New("this rank is in another collective of the group; Split gives each goroutine its own")
	errPanicked     = errors.New("it panicked")
	errOverlapped   = errors.New("this rank has called two collectives of the group at once, so their order is unknown")
)

// A Group runs the collectives of a group, one at a time. Each blocks until this rank has done its part.
type Group struct {
	*group.Group
	job *membership
	// whole is the group that this one is a [Group.Part] of, if any.
	whole *Group
	// overlapped says that two collectives were called at once.
	overlapped atomic.Bool
	name       callName

	// running is held during a collective, and guards the rest.
	running sync.Mutex
	// interrupted is why a collective stopped halfway. A later one would take its messages.
	interrupted error
	splits      uint64
	selection   selection
	// Shrink has its own count and failure, as it works when the collectives no longer do.
	shrinks           uint64
	shrinkInterrupted error
	// doubling compares a call in which the ranks select a module.
	doubling Doubling
	digests  digests
	// These are the running call's. As local variables they would be allocated for each.
	transfer   Transfer
	comparison Comparison
}

// A membership is what all the groups of a rank share.
type membership struct {
	runtime      *framework.Runtime
	roster       *rte.Roster
	inCheckpoint atomic.Bool
	// firstStep is nil, or what each collective begins with.
	firstStep func(context.Context) error
	waits     waitList
	// groups has a weak.Pointer[Group] for each context.
	groups *sync.Map
}

// New takes the group of all ranks, and a runtime in which [Framework] is open. [Group.Split] makes the other groups.
func New(all *group.Group, roster *rte.Roster, rt *framework.Runtime) *Group {
	return newGroup(all, &membership{runtime: rt, roster: roster, groups: new(sync.Map)}, nil)
}

// newGroup takes a whole only for a [Group.Part].
func newGroup(ranks *group.Group, job *membership, whole *Group) *Group {
	g := &Group{Group: ranks, job: job, whole: whole, selection: selection{due: true}}
	g.doubling = Doubling{Group: g}
	job.register(g)
	g.DependOn(g.callersGroup().Group)
	return g
}

// BeginEachWith has the collectives of all this rank's groups call step first. If that fails, the rank
// skips the call. It comes before the first collective.
func (g *Group) BeginEachWith(step func(context.Context) error) { g.job.firstStep = step }

// InCheckpoint calls the program's function that writes or reads its state. Meanwhile the collectives
// of all this rank's groups fail at once, since their messages would wait for the checkpoint to end.
func (g *Group) InCheckpoint(use func() error) error {
	g.job.inCheckpoint.Store(true)
	defer g.job.inCheckpoint.Store(false)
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

	// unequal says that Size may differ between the ranks. They compare lengths, a hash, in its place.
	unequal bool
	lengths uint64
	// encoded says that the data does not travel as its memory, so that Element may hold pointers.
	encoded bool
}

// Run calls body once all ranks have agreed on the call. If body fails, so do the group's later
// collectives, unless all ranks know of the error (see [agree.AllKnow]).
func (g *Group) Run(ctx context.Context, c Call, body func() error) error {
	return c.named(g.run(ctx, &c, &Transfer{}, body))
}

// move is Run for a call whose data the group's module moves.
func (g *Group) move(ctx context.Context, c *Call, t *Transfer) error {
	return c.named(g.run(ctx, c, t, nil))
}

// moveThen is move, followed by body if the ranks have agreed.
func (g *Group) moveThen(ctx context.Context, c *Call, t *Transfer, body func() error) error {
	return c.named(g.run(ctx, c, t, body))
}

// moveMore has the group's module do a further transfer, in the body of a call.
func (g *Group) moveMore(ctx context.Context, t *Transfer) error {
	g.transfer = *t
	err := g.selection.module.Run(ctx, &g.transfer, nil)
	g.transfer = Transfer{}
	return err
}

func (c *Call) named(err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", c.Name, err)
	}
	return nil
}

func (g *Group) run(ctx context.Context, c *Call, t *Transfer, body func() error) error {
	if g.Profile != nil {
		defer g.Profile.Record(c.Name, c.Size, time.Now())
	}
	if g.job.inCheckpoint.Load() {
		return errInCheckpoint
	}
	whySkip := ctx.Err()
	if whySkip == nil && g.job.firstStep != nil {
		whySkip = g.job.firstStep(ctx)
	}
	if g.overlapped.Load() {
		whySkip = errOverlapped
	}
	if !g.running.TryLock() {
		g.overlapped.Store(true)
		return errBusy
	}
	defer g.running.Unlock()
	if g.interrupted != nil {
		return fmt.Errorf("an earlier collective of the group was interrupted: %w", g.interrupted)
	}
	if c.Invalid == nil && c.Element != nil && !c.encoded {
		c.Invalid = g.digests.element(c.Element).pointers
	}
	if c.Root < 0 || c.Root >= g.Size() {
		c.Invalid = g.NoSuchRank(c.Root)
	}
	unchecked := !g.selection.due && !g.selection.check && t.Kind != KindBarrier
	switch {
	case whySkip != nil && g.FirstLoss() != nil:
		// The others are to fail of the loss too, and not of a skipped call.
		g.interrupted = g.FirstLoss()
		return g.interrupted
	case whySkip != nil && unchecked:
		g.interrupted = whySkip
		return whySkip
	case whySkip != nil:
		g.interrupted = g.skip(ctx)
		return whySkip
	case c.Invalid != nil && unchecked:
		g.interrupted = fmt.Errorf("%w: %w", ErrMismatch, c.Invalid)
		return g.interrupted
	}
	g.name.set(c.Name)
	g.interrupted = errPanicked // stays if an operation or the body does not return
	agreed, err := g.compareAndTransfer(ctx, c, t)
	if agreed && body != nil {
		err = body()
	}
	if err != nil {
		g.job.nameInError(err)
	}
	g.interrupted = err
	switch {
	case err != nil && agree.AllKnow(err):
		g.interrupted = nil
	case err == nil && !agreed:
		err = fmt.Errorf("%w: %w", ErrMismatch, cmp.Or(c.Invalid, g.comparison.mismatch()))
	}
	return err
}

func (g *Group) compareAndTransfer(ctx context.Context, c *Call, t *Transfer) (agreed bool, err error) {
	comparison := &g.comparison
	comparison.begin(c, g.Rank(), &g.digests)
	if g.selection.due {
		if err := g.doubling.Run(ctx, &Transfer{}, comparison); err != nil || !comparison.Agreed() {
			return false, err
		}
		if err := g.selectModule(ctx); err != nil {
			return false, err
		}
		comparison = nil
	} else if g.hasEdit() {
		comparison.Edits = 1
	}
	if c.Invalid == nil {
		g.transfer = *t
	}
	err = g.selection.module.Run(ctx, &g.transfer, comparison)
	g.transfer = Transfer{}
	// A rank that skipped a call learns nothing in it, so an edit counts only in a call that works.
	agreed = err == nil && g.comparison.Agreed()
	g.selection.due = agreed && g.comparison.Edits != 0
	return agreed, err
}

// skipTimeout bounds the wait for a free request, of which the settings may allow only a few.
const skipTimeout = time.Second

// skip makes a collective fail on the other ranks, which would otherwise pair it with this rank's next.
func (g *Group) skip(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), skipTimeout)
	defer cancel()
	if g.selection.due {
		return g.doubling.Skip(ctx)
	}
	return g.selection.module.Skip(ctx)
}
