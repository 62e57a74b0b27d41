package onesided

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/mca/mca/components/pml"
)

// Integer is the types of 32 or 64 bits, whose elements can be accessed atomically.
type Integer interface {
	~int | ~int32 | ~int64 | ~uint | ~uint32 | ~uint64
}

// Add atomically adds delta to an element of a rank's copy, and returns the new value.
func Add[T Integer](a *Array[T], rank, index int, delta T) (T, error) {
	// Add is called in inner loops, so the usual case does without the call of elementAddress.
	var p unsafe.Pointer
	if peer := a.attached(rank, index); peer != nil && !peer.hasLeft() {
		p = unsafe.Add(peer.base, a.offset+index*int(unsafe.Sizeof(delta)))
	} else {
		var err error
		p, err = elementAddress(a, rank, index)
		if err != nil {
			return 0, err
		}
	}
	if unsafe.Sizeof(delta) == 4 {
		return T(atomic.AddUint32((*uint32)(p), uint32(delta))), a.check()
	}
	return T(atomic.AddUint64((*uint64)(p), uint64(delta))), a.check()
}

// Swap atomically stores value in an element of a rank's copy, and returns the old one.
func Swap[T Integer](a *Array[T], rank, index int, value T) (T, error) {
	p, err := elementAddress(a, rank, index)
	switch {
	case err != nil:
		return 0, err
	case unsafe.Sizeof(value) == 4:
		return T(atomic.SwapUint32((*uint32)(p), uint32(value))), a.check()
	}
	return T(atomic.SwapUint64((*uint64)(p), uint64(value))), a.check()
}

// CompareAndSwap atomically stores value in an element of a rank's copy if that is old, and reports
// whether it did.
func CompareAndSwap[T Integer](a *Array[T], rank, index int, old, value T) (bool, error) {
	p, err := elementAddress(a, rank, index)
	switch {
	case err != nil:
		return false, err
	case unsafe.Sizeof(value) == 4:
		return atomic.CompareAndSwapUint32((*uint32)(p), uint32(old), uint32(value)), a.check()
	}
	return atomic.CompareAndSwapUint64((*uint64)(p), uint64(old), uint64(value)), a.check()
}

// How WaitUntil backs off: it spins for so many reads, then yields between reads, then sleeps.
const (
	waitSpins     = 1 << 10
	waitYields    = 1 << 8
	shortestSleep = 20 * time.Microsecond
	longestSleep  = 2 * time.Millisecond
)

// WaitUntil blocks until done accepts an element of a rank's copy, and returns that value.
func WaitUntil[T Integer](ctx context.Context, a *Array[T], rank, index int, done func(T) bool) (T, error) {
	if profile := a.heap.group.Profile; profile != nil {
		defer profile.Record("WaitUntil", 0, time.Now())
	}
	peer, err := a.heapOf(rank, index, 1)
	if err != nil {
		return 0, err
	}
	p := unsafe.Add(peer.base, a.offset+index*int(unsafe.Sizeof(T(0))))
	unlist := func() {}
	defer func() { unlist() }()
	var failure error
	for reads, sleep := 0, shortestSleep; ; reads++ {
		value := load[T](p)
		if err := a.check(); err != nil {
			return 0, err
		}
		switch {
		case done(value):
			return value, nil
		case failure != nil && errors.Is(failure, ctx.Err()):
			return 0, &pml.WaitError{Err: failure, Pending: waitForElement(rank, index)}
		case failure != nil: // after one more read, as a rank may have written just before it left
			return 0, failure
		case peer.hasLeft():
			failure = &pml.PeerError{Rank: rank, Err: pml.ErrLeft}
		case reads < waitSpins:
			failure = ctx.Err()
		case reads < waitSpins+waitYields:
			runtime.Gosched()
		case reads == waitSpins+waitYields:
			unlist = a.heap.group.NoteWait(func() []pml.Pending { return waitForElement(rank, index) })
		default:
			select {
			case <-time.After(sleep):
				failure, sleep = a.heap.jobFailure(ctx), min(2*sleep, longestSleep)
			case <-ctx.Done():
				failure = ctx.Err()
			}
		}
	}
}

// waitForElement names no peer, since any rank may write the element.
func waitForElement(rank, index int) []pml.Pending {
	what := fmt.Sprintf("element %d of rank %d's copy of an array, in WaitUntil", index, rank)
	return []pml.Pending{{Kind: pml.PendingOther, Blocked: true, Peer: pml.AnySource, Detail: what}}
}

func elementAddress[T Integer](a *Array[T], rank, index int) (unsafe.Pointer, error) {
	start, err := a.copyOf(rank, index, 1)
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
