// Package job is the front door for parallel programs: processes, called ranks, that send each
// other messages. [Run] starts or joins a job, and [Group] has the calls.
//
// It is not an implementation of the MPI standard, and does not speak Open MPI's wire protocol.
package job

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/mca/mca/components/crcp"
	"github.com/mca/mca/components/job/internal/checkpoint"
	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/framework"
)

// A Job is one rank's membership of a job. Its methods are safe for concurrent use.
type Job struct {
	// Group holds all the ranks.
	*Group

	runtime  *framework.Runtime
	heap     *symmetricHeap
	stores   checkpoint.Stores
	leaving  sync.Once
	leaveErr error
}

// Join opens a runtime with the built-in components and more, and blocks until every rank has
// joined. A process that no launcher started is a job of one. The context bounds only this call.
// The caller must call [Job.Leave]; after an error nothing is left open.
//
// The memheap framework opens at the first [Alloc], unless opts.Only names it or a component needs it.
func Join(ctx context.Context, opts framework.Options, more ...*framework.Component) (*Job, error) {
	components := append(Components(), more...)
	opts.Only = frameworksToOpen(opts.Only, components)
	rt, err := framework.Open(ctx, opts, components...)
	if err != nil {
		return nil, err
	}
	everyone, roster, err := connect(ctx, rt)
	if err != nil {
		return nil, errors.Join(err, rt.Close(ctx))
	}
	return &Job{Group: everyone, runtime: rt, heap: &symmetricHeap{group: everyone, roster: roster, runtime: rt}}, nil
}

func connect(ctx context.Context, rt *framework.Runtime) (*Group, *rte.Roster, error) {
	launcher, err := fixedModule(rt, rte.Framework)
	if err != nil {
		return nil, nil, err
	}
	coordinator, err := fixedModule(rt, crcp.Framework)
	if err != nil {
		return nil, nil, err
	}
	messenger := coordinator.Messenger()
	if err := agreeOnComponents(ctx, rt, launcher); err != nil {
		return nil, nil, err
	}
	roster, err := rte.Meet(ctx, launcher)
	if err != nil {
		return nil, nil, err
	}
	if err := messenger.Connect(ctx, roster); err != nil {
		return nil, nil, err
	}
	members := make([]int, roster.Size())
	for rank := range members {
		members[rank] = rank
	}
	return newGroup(messenger, jobContext, members, roster.Rank()), roster, nil
}

// fixedModule takes a module out of Use, which is safe only if its framework never swaps it.
func fixedModule[T any](rt *framework.Runtime, fixed *framework.One[T]) (module T, err error) {
	err = fixed.Use(rt, func(m T) error {
		module = m
		return nil
	})
	return module, err
}

// leaveGrace is what Leave allows itself under a context that has already ended.
const leaveGrace = time.Second

// Leave blocks until the other ranks have all that this one sent, and closes the runtime. They need
// not be leaving too. Receives that have not matched, and later calls, fail with [ErrLeft].
// If messages were sent to this rank and not received, it leaves in good order and returns [ErrUnreceived].
// Those that this run has saved in a checkpoint are only logged.
//
// If ctx ends first, the runtime is closed all the same, and the others find this rank lost.
// A context that has already ended, as one for a signal has, still allows a second.
// Later calls return what the first did.
func (j *Job) Leave(ctx context.Context) error {
	j.leaving.Do(func() {
		j.heap.leave()
		parting := ctx
		if ctx.Err() != nil {
			var cancel context.CancelFunc
			parting, cancel = context.WithTimeout(context.WithoutCancel(ctx), leaveGrace)
			defer cancel()
		}
		j.leaveErr = errors.Join(j.messenger.Leave(parting), j.runtime.Close(ctx))
	})
	return j.leaveErr
}

// Runtime returns the runtime that holds this rank's settings and components. It does not block.
func (j *Job) Runtime() *framework.Runtime { return j.runtime }

// Stats shows what this rank has sent, in all its groups, by protocol and transport. Its ranks
// are those of the whole job. It waits for no other rank.
func (j *Job) Stats() pml.Stats { return j.messenger.Stats() }
