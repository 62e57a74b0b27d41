package job

import (
	"context"

	"github.com/mca/mca/components/onesided"
)

// The types whose elements can be accessed atomically. Such accesses agree, whichever hosts they come from.
type (
	// Integer is the integer types of 32 or 64 bits.
	Integer = onesided.Integer
	// Float is the floating-point types.
	Float = onesided.Float
	// Word is both.
	Word = onesided.Word
)

// ErrNotLocked means that [Unlock] was called by a rank that does not hold the lock.
var ErrNotLocked = onesided.ErrNotLocked

// Load atomically reads an element of a rank's copy.
func Load[T Word](a *Array[T], rank, index int) (T, error) { return onesided.Load(a, rank, index) }

// Store atomically writes an element of a rank's copy. Unlike a Put, it has arrived when it returns.
func Store[T Word](a *Array[T], rank, index int, value T) error {
	_, err := onesided.Swap(a, rank, index, value)
	return err
}

// Add atomically adds delta to an element of a rank's copy, and returns the new value.
func Add[T Integer](a *Array[T], rank, index int, delta T) (T, error) {
	return onesided.Add(a, rank, index, delta)
}

// AddFloat is [Add] for a floating-point element. The rounding of a sum depends on the order of the adds.
func AddFloat[T Float](a *Array[T], rank, index int, delta T) (T, error) {
	return onesided.AddFloat(a, rank, index, delta)
}

// Swap atomically stores value in an element of a rank's copy, and returns the old one.
func Swap[T Word](a *Array[T], rank, index int, value T) (T, error) {
	return onesided.Swap(a, rank, index, value)
}

// CompareAndSwap atomically stores value in an element of a rank's copy if that is old, and reports whether it did.
func CompareAndSwap[T Integer](a *Array[T], rank, index int, old, value T) (bool, error) {
	return onesided.CompareAndSwap(a, rank, index, old, value)
}

// WaitUntil blocks until done accepts an element of a rank's copy, and returns that value. It reads
// the element atomically, spinning at first and then with sleeps of up to 2 ms, so it can miss a
// value that does not stay. Besides the errors of an [Array] it fails with the context's, and with
// a *[PeerError] when the job has failed, or once for each loss that it survives. A rank of this host that has
// left is an error only if done refuses the element's last value, since it may have stored that just before.
func WaitUntil[T Integer](ctx context.Context, a *Array[T], rank, index int, done func(T) bool) (T, error) {
	return onesided.WaitUntil(ctx, a, rank, index, done)
}

// Lock blocks until this rank holds the lock at an element of a rank's copy. The element is 0 while the
// lock is free, and else its holder's rank plus 1. The lock also keeps a rank's goroutines from each other.
//
// It waits as [WaitUntil] does, so waiters get the lock in no particular order. If the holder has left or is
// lost, it fails with a *[PeerError] that names the holder. After the context's error, it has not taken the lock.
// It therefore looks at the context only between tries, each of which waits for another host's answer.
func Lock[T Integer](ctx context.Context, a *Array[T], rank, index int) error {
	return onesided.Lock(ctx, a, rank, index)
}

// TryLock is [Lock] that reports false if the lock is held.
func TryLock[T Integer](a *Array[T], rank, index int) (bool, error) {
	return onesided.TryLock(a, rank, index)
}

// Unlock releases a lock that this rank holds. The next holder sees all that was written before.
func Unlock[T Integer](a *Array[T], rank, index int) error { return onesided.Unlock(a, rank, index) }
