package ob1

import (
	"context"
	"errors"
	"time"

	"github.com/mca/mca/components/pml"
)

// An outcome is the result of a send or a receive.
type outcome struct {
	signal
	done   bool
	status pml.Status
	err    error
}

func (o *outcome) isDone() bool { return o.done }

func (e *engine) settle(o *outcome, err error) {
	o.done, o.err = true, err
	o.notify(&e.scheduler)
}

// A request outlives its operation, which goes back to its free list as soon as it is done.
type request struct {
	outcome
	engine  *engine
	receive *receive // nil for a send
}

func (r *request) Wait(ctx context.Context) (pml.Status, error) {
	e := r.engine
	e.lock()
	defer e.unlock()
	if err := e.await(ctx, &r.signal, r.isDone); err != nil {
		return pml.Status{}, err
	}
	return r.status, r.err
}

func (r *request) Finish() (pml.Status, error) {
	e := r.engine
	e.lock()
	if !r.done && r.receive != nil && r.receive.peer != nil {
		e.outlast(r.receive.peer, &r.outcome)
	}
	e.unlock()
	return r.Wait(context.Background())
}

func (r *request) Done() bool {
	e := r.engine
	e.lock()
	defer e.unlock()
	e.glance(r.isDone)
	return r.done
}

func (r *request) Cancel() bool {
	e := r.engine
	e.lock()
	defer e.unlock()
	return !r.done && r.receive != nil && e.withdraw(r.receive, pml.ErrCanceled)
}

// reserve takes an object from a free list, waiting for one if as many are in use as is allowed.
func reserve[T any](ctx context.Context, e *engine, list *freeList[T]) (*T, error) {
	if list.exhausted(e.pools) {
		if err := e.await(ctx, &list.returned, func() bool { return !list.exhausted(e.pools) || e.refusal != nil }); err != nil {
			return nil, err
		}
		if e.refusal != nil {
			return nil, e.refusal
		}
	}
	return list.take(e.pools), nil
}

// silenceLimit is how long a call whose context has ended waits for a peer that does nothing.
const silenceLimit = 5 * time.Second

var errSilent = errors.New("it stopped answering in the middle of a message")

// outlast waits for an operation that can no longer be called off, because p has or is using
// its buffer. The only other way out is to give up the job.
func (e *engine) outlast(p *peer, o *outcome) {
	for !o.done {
		moved := p.moved
		ctx, cancel := context.WithTimeout(context.Background(), silenceLimit)
		err := e.await(ctx, &o.signal, o.isDone)
		cancel()
		if err != nil && p.moved == moved {
			e.lose(p.rank, errSilent)
		}
	}
}
