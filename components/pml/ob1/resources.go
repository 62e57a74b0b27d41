package ob1

import (
	"unsafe"

	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/pml/ob1/internal/progress"
	"github.com/mca/mca/components/rcache"
)

// resources are what the transfers with all peers share.
type resources struct {
	tuning
	cache rcache.Cache // nil if there is none

	sends    freeList[send]
	receives freeList[receive]
	messages freeList[message]
	puts     freeList[put]
	active   activeState

	// completions counts the sends and receives that have ended, each of which notifies completed.
	completions uint64
	completed   progress.Signal

	bufferedBytes           int
	bufferedErr             error // of a send that has no caller left to tell
	mostFragments, mostPuts int
}

// A result is the end of a send or a receive.
type result struct {
	progress.Signal
	done bool
	// waiters counts the calls that wait for a request.
	waiters int32
	status  pml.Status
	err     error
}

func (r *result) isDone() bool { return r.done }

func (r *resources) complete(ended *result, err error) {
	ended.done, ended.err = true, err
	ended.Notify()
	r.completions++
	r.completed.Notify()
}

type poolLimits struct {
	most int // none if not positive
	step int
}

// A freeList recycles objects, and makes them in batches.
type freeList[T any] struct {
	free     []*T
	made     int
	returned progress.Signal
}

func (l *freeList[T]) grow(n int, limits poolLimits) {
	if limits.most > 0 {
		n = max(0, min(n, limits.most-l.made))
	}
	batch := make([]T, n)
	for i := range batch {
		l.free = append(l.free, &batch[i])
	}
	l.made += n
}

// exhausted reports whether as many objects are in use as the limits allow.
func (l *freeList[T]) exhausted(limits poolLimits) bool {
	return limits.most > 0 && l.inUse() >= limits.most
}

func (l *freeList[T]) inUse() int { return l.made - len(l.free) }

// take returns an object. Past the limit it makes one that the list will not keep: an arriving
// message cannot wait, and credit bounds those.
func (l *freeList[T]) take(limits poolLimits) *T {
	if len(l.free) == 0 {
		l.grow(limits.step, limits)
	}
	if len(l.free) == 0 {
		l.made++
		return new(T)
	}
	last := len(l.free) - 1
	item := l.free[last]
	l.free = l.free[:last]
	return item
}

func (l *freeList[T]) give(item *T, limits poolLimits) {
	if limits.most > 0 && l.made > limits.most {
		l.made--
	} else {
		l.free = append(l.free, item)
	}
	l.returned.Notify()
}

// addressOf is safe to hand out: a buffer that an operation points to is on the heap, where nothing moves.
func addressOf(b []byte) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(b)))) }
