// Package job is for parallel programs: several processes, called ranks, run the same code and send
// each other messages. It follows the ideas of the Message Passing Interface (MPI), but does not
// implement that standard or speak Open MPI's wire protocol.
//
// [Run] starts or joins a job. [Group] has the calls that send and receive, and the collectives, which
// all its ranks call together. [Alloc] makes an array that other ranks can read and write, and
// [Job.OpenCheckpoints] lets a job save its state and resume later.
package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mca/mca/components/bml"
	"github.com/mca/mca/components/collective"
	"github.com/mca/mca/components/crcp"
	"github.com/mca/mca/components/internal/control"
	"github.com/mca/mca/components/job/internal/checkpoint"
	"github.com/mca/mca/components/onesided"
	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/pml/group"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/components/rte/agree"
	"github.com/mca/mca/components/rte/launch"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/internal/settings/live"
)

// A Job is one rank's membership of a job. Its methods are safe for concurrent use.
type Job struct {
	// Group holds all the ranks.
	*Group

	runtime *framework.Runtime
	heap    *onesided.Heap
	stores  checkpoint.Stores
	// launcher is nil unless this library started the rank.
	launcher     *control.Conn
	ending       sync.Once
	stop         stopListener
	watchers     sync.WaitGroup
	stopWatchers context.CancelFunc
	leaving      sync.Once
	leaveErr     error
}

// Join opens a runtime with the built-in components and more, and blocks until every rank has
// joined. A process that no launcher started is a job of one. The context bounds only this call.
// The caller must call [Job.Leave]; after an error nothing is left open.
//
// The frameworks memheap and onesided open at the first [Alloc], unless opts.Only names them or a component needs them.
func Join(ctx context.Context, opts framework.Options, more ...*framework.Component) (*Job, error) {
	return join(ctx, launch.Rank(), opts, more)
}

// join takes the rank for the log, or -1 if only the launcher's component can tell.
func join(ctx context.Context, rank int, opts framework.Options, more []*framework.Component) (*Job, error) {
	logged := new(rankField)
	logged.Store(int64(rank))
	opts.Logger = new(live.LoggerOr(opts.Logger).Hook(logged))
	components := append(Components(), more...)
	opts.Only = frameworksToOpen(opts.Only, components)
	rt, err := framework.Open(ctx, opts, components...)
	if err != nil {
		return nil, err
	}
	toLauncher := takeControl(rt)
	j, err := connect(ctx, rt, toLauncher, logged)
	if err != nil {
		announceEnd(toLauncher, err)
		toLauncher.Close()
		return nil, errors.Join(err, rt.Close(ctx))
	}
	j.startWatchers(opts.Logger)
	return j, nil
}

func connect(ctx context.Context, rt *framework.Runtime, toLauncher *control.Conn, logged *rankField) (*Job, error) {
	launcher, err := fixedModule(rt, rte.Framework)
	if err != nil {
		return nil, err
	}
	logged.Store(int64(launcher.Rank()))
	coordinator, err := fixedModule(rt, crcp.Framework)
	if err != nil {
		return nil, err
	}
	messenger := coordinator.Messenger()
	if err := agreeOnComponents(ctx, rt, launcher); err != nil {
		return nil, err
	}
	roster, err := rte.NewRoster(ctx, launcher)
	if err != nil {
		return nil, err
	}
	roster.OnLoss = func(rank int) { toLauncher.Send(control.Message{Kind: control.Lost, Peer: rank}) }
	roster.OnMiss = func(rank int) { toLauncher.Send(control.Message{Kind: control.Missed, Peer: rank}) }
	ranks := group.All(messenger, roster.Rank(), roster.Size())
	ranks.Losses, err = prepareToSurvive(rt, toLauncher)
	if err != nil {
		return nil, err
	}
	if err := messenger.Connect(ctx, roster); err != nil {
		return nil, err
	}
	all := collective.New(ranks, roster, rt)
	j := &Job{Group: &Group{all}, runtime: rt, launcher: toLauncher}
	j.group.Profile = newProfile(rt, toLauncher)
	unwrapped, err := fixedModule(rt, pml.Framework)
	if err != nil {
		return nil, err
	}
	j.heap = onesided.NewHeap(all, roster, unwrapped, j.openHeap)
	j.stores = checkpoint.Stores{Coordinator: coordinator, Heap: j.heap, Rank: j.Rank(), Size: j.Size()}
	return j, nil
}

// agreeOnComponents fails on every rank if any two would speak different protocols, and so hang.
func agreeOnComponents(ctx context.Context, rt *framework.Runtime, launcher rte.Launcher) error {
	settings := [...]string{crcp.Framework.Name(), pml.Framework.Name(), bml.Framework.Name()}
	type selection struct {
		Components [len(settings)]string
		Survives   bool
	}
	mine := selection{Survives: rte.Survive.Get(rt.Snapshot())}
	for i, setting := range settings {
		mine.Components[i] = selectedComponent(rt, setting)
	}
	all, err := agree.Gather(ctx, launcher, mine, nil)
	return cmp.Or(err, agree.Same(all, func(first selection, rank int, other selection) error {
		if first.Survives != other.Survives {
			return fmt.Errorf("the setting %s must be the same on every rank, but rank 0 has %t and rank %d has %t",
				rte.Survive.Name(), first.Survives, rank, other.Survives)
		}
		i := 0
		for first.Components[i] == other.Components[i] {
			i++
		}
		return fmt.Errorf("the setting %s must select the same component on every rank, but rank 0 has %q and rank %d has %q",
			settings[i], first.Components[i], rank, other.Components[i])
	}))
}

// leaveTimeout is what Leave allows itself under a context that has already ended.
const leaveTimeout = time.Second

// Leave blocks until the other ranks have all that this one sent, and closes the runtime. They need
// not be leaving too. Receives that have not matched, and later calls, fail with [ErrLeft].
// If messages were sent to this rank and not received, it leaves in good order and returns [ErrUnreceived].
// Those that this run has saved in a checkpoint are only logged, and so are all once it has survived a loss.
//
// If ctx ends first, the runtime is closed all the same, and the others find this rank lost.
// A context that has already ended, as one for a signal has, still allows a second.
// Later calls return what the first did.
func (j *Job) Leave(ctx context.Context) error {
	j.leaving.Do(func() {
		j.announceEnd(nil)
		j.heap.Leave()
		leaveCtx := ctx
		if ctx.Err() != nil {
			var cancel context.CancelFunc
			leaveCtx, cancel = context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
			defer cancel()
		}
		_ = j.heap.Complete(leaveCtx) // whatever fails it fails the leaving too
		j.leaveErr = errors.Join(j.group.Messenger.Leave(leaveCtx), j.close(ctx))
	})
	return j.leaveErr
}

// announceEnd comes before anything that lets the other ranks notice the end.
func (j *Job) announceEnd(why error) {
	j.ending.Do(func() {
		j.sendProfile()
		announceEnd(j.launcher, why)
		if peer, ok := errors.AsType[*PeerError](why); ok && errors.Is(peer, ErrLeft) {
			j.giveUp(peer.Rank)
		}
	})
}

// giveUp has the other ranks blame the one that left, and not this one.
func (j *Job) giveUp(left int) {
	messenger, _ := fixedModule(j.runtime, pml.Framework) // nil if the runtime is closed
	if quitter, ok := messenger.(pml.Quitter); ok {
		quitter.GiveUp(left)
	}
}

func (j *Job) close(ctx context.Context) error {
	// A loss that shows while this rank closes is not why it ends.
	j.launcher.Close()
	j.stopWatchers()
	j.watchers.Wait()
	defer j.stop.close()
	return j.runtime.Close(ctx)
}

// Runtime returns the runtime that holds this rank's settings and components. It does not block.
func (j *Job) Runtime() *framework.Runtime { return j.runtime }

// Stats shows what this rank has sent, in all its groups, by protocol and transport. Its ranks
// are those of the whole job. It waits for no other rank.
func (j *Job) Stats() pml.Stats { return j.group.Messenger.Stats() }
