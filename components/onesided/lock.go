package onesided

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mca/mca/components/pml"
)

// A lock is an element that holds 0 while it is free, and else its holder's rank plus 1.

// ErrNotLocked means that a rank tried to release a lock that it does not hold.
var ErrNotLocked = errors.New("this rank does not hold the lock")

// TryLock takes the lock at an element of a rank's copy if it is free, and reports whether it did.
func TryLock[T Integer](a *Array[T], rank, index int) (bool, error) {
	holder, err := tryLock(a, rank, index)
	return err == nil && holder == nobody, err
}

const nobody = -1

// tryLock returns who held the lock.
func tryLock[T Integer](a *Array[T], rank, index int) (holder int, err error) {
	group := a.heap.group
	found, err := compareAndSwap(a, rank, index, 0, T(group.Rank()+1))
	if err == nil && (found < 0 || found > T(group.Size())) {
		err = fmt.Errorf("element %d of rank %d holds %d, and so is not a lock; a free lock holds 0", index, rank, found)
	}
	return int(found) - 1, err
}

// Lock blocks until it has taken the lock at an element of a rank's copy.
func Lock[T Integer](ctx context.Context, a *Array[T], rank, index int) error {
	if profile := a.heap.group.Profile; profile != nil {
		defer profile.Record("Lock", 0, time.Now())
	}
	wait := backoff{heap: a.heap, awaited: awaited{"Lock", rank, index}}
	defer wait.end()
	var gone *pml.PeerError
	for {
		p, err := a.presentPeer(ctx, rank, index, 1)
		if err == nil {
			err = ctx.Err()
		}
		if err != nil {
			return wait.explain(ctx, err)
		}
		holder, err := tryLock(a, rank, index)
		switch {
		case err != nil || holder == nobody:
			return err
		case gone != nil && gone.Rank == holder: // after one more try, as it may have unlocked just before it went
			return fmt.Errorf("the lock's holder is gone: %w", gone)
		}
		if err := wait.pause(ctx, p); err != nil {
			return wait.explain(ctx, err)
		}
		if wait.sleeps() {
			_, err := a.apply(ctx, holder, index, operation[T](OpLoad, 0))
			gone, _ = errors.AsType[*pml.PeerError](err)
		}
	}
}

// Unlock releases a lock that this rank holds, once its earlier puts have arrived.
func Unlock[T Integer](a *Array[T], rank, index int) error {
	released, err := CompareAndSwap(a, rank, index, T(a.heap.group.Rank()+1), 0)
	if err == nil && !released {
		return fmt.Errorf("%w at element %d of rank %d", ErrNotLocked, index, rank)
	}
	return err
}
