package job

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"
)

// Integer is the types of 32 or 64 bits, whose elements can be accessed atomically.
type Integer interface {
	~int | ~int32 | ~int64 | ~uint | ~uint32 | ~uint64
}

// Add atomically adds delta to an element of a rank's copy, and returns the new value.
// See [Array] for its errors.
func Add[T Integer](a *Array[T], rank, index int, delta T) (T, error) {
	// This is the call of inner loops, so it spares itself that of word.
	var p unsafe.Pointer
	if peer := a.attached(rank, index); peer != nil && !peer.hasLeft() {
		p = unsafe.Add(peer.base, a.offset+index*int(unsafe.Sizeof(delta)))
	} else {
		var err error
		if p, err = word(a, rank, index); err != nil {
			return 0, err
		}
	}
	if unsafe.Sizeof(delta) == 4 {
		return T(atomic.AddUint32((*uint32)(p), uint32(delta))), a.check()
	}
	return T(atomic.AddUint64((*uint64)(p), uint64(delta))), a.check()
}

// Swap atomically stores value in an element of a rank's copy, and returns the old one.
// See [Array] for its errors.
func Swap[T Integer](a *Array[T], rank, index int, value T) (T, error) {
	p, err := word(a, rank, index)
	switch {
	case err != nil:
		return 0, err
	case unsafe.Sizeof(value) == 4:
		return T(atomic.SwapUint32((*uint32)(p), uint32(value))), a.check()
	}
	return T(atomic.SwapUint64((*uint64)(p), uint64(value))), a.check()
}

// CompareAndSwap atomically stores value in an element of a rank's copy if that is old, and reports
// whether it did. See [Array] for its errors.
func CompareAndSwap[T Integer](a *Array[T], rank, index int, old, value T) (bool, error) {
	p, err := word(a, rank, index)
	switch {
	case err != nil:
		return false, err
	case unsafe.Sizeof(value) == 4:
		return atomic.CompareAndSwapUint32((*uint32)(p), uint32(old), uint32(value)), a.check()
	}
	return atomic.CompareAndSwapUint64((*uint64)(p), uint64(old), uint64(value)), a.check()
}

// How WaitUntil backs off: it looks so many times at once, then yields between looks, then sleeps.
const (
	waitSpins   = 1 << 10
	waitYields  = 1 << 8
	shortestNap = 20 * time.Microsecond
	longestNap  = 2 * time.Millisecond
)

// WaitUntil blocks until done accepts an element of a rank's copy, and returns that value. It reads
// the element atomically, spinning at first and then with sleeps of up to 2 ms, so it can miss a
// value that does not stay. Besides the errors of an [Array] it fails with the context's, and with
// a *[PeerError] when any rank is lost. A rank that has left is an error only if done refuses the
// element's last value, since that rank may have stored it just before it left.
func WaitUntil[T Integer](ctx context.Context, a *Array[T], rank, index int, done func(T) bool) (T, error) {
	peer, err := a.heapOf(rank, index, 1)
	if err != nil {
		return 0, err
	}
	p := unsafe.Add(peer.base, a.offset+index*int(unsafe.Sizeof(T(0))))
	var failure error
	for looks, nap := 0, shortestNap; ; looks++ {
		value := load[T](p)
		if err := a.check(); err != nil {
			return 0, err
		}
		switch {
		case done(value):
			return value, nil
		case failure != nil: // only now, as a rank may have written just before it went
			return 0, failure
		case peer.hasLeft():
			failure = &PeerError{Rank: rank, Err: ErrLeft}
		case looks < waitSpins:
			failure = ctx.Err()
		case looks < waitSpins+waitYields:
			runtime.Gosched()
		default:
			select {
			case <-time.After(nap):
				failure, nap = a.heap.health(ctx), min(2*nap, longestNap)
			case <-ctx.Done():
				failure = ctx.Err()
			}
		}
	}
}

func word[T Integer](a *Array[T], rank, index int) (unsafe.Pointer, error) {
	start, err := a.reach(rank, index, 1)
	if err != nil {
		return nil, err
	}
	return unsafe.Add(start, index*int(unsafe.Sizeof(T(0)))), nil
}

func load[T Integer](p unsafe.Pointer) T {
	if unsafe.Sizeof(T(0)) == 4 {
		return T(atomic.LoadUint32((*uint32)(p)))
	}
	return T(atomic.LoadUint64((*uint64)(p)))
}
