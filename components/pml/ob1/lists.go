package ob1

import "slices"

// A node lets its owner be in a ring without an allocation, and leave it in constant time.
type node[T any] struct {
	prev, next *node[T]
	owner      *T
}

// A ring is a queue of nodes. Its zero value is empty, and it may be copied.
type ring[T any] struct{ head *node[T] }

func (r ring[T]) first() *T {
	if r.head == nil {
		return nil
	}
	return r.head.owner
}

func (r *ring[T]) push(n *node[T], owner *T) {
	n.owner = owner
	if r.head == nil {
		n.prev, n.next, r.head = n, n, n
		return
	}
	n.prev, n.next = r.head.prev, r.head
	n.prev.next, n.next.prev = n, n
}

func (r *ring[T]) remove(n *node[T]) {
	n.prev.next, n.next.prev = n.next, n.prev
	if n.next == n {
		r.head = nil
	} else if r.head == n {
		r.head = n.next
	}
	*n = node[T]{}
}

// find returns the first item that is wanted, or nil.
func (r ring[T]) find(wanted func(*T) bool) *T {
	for n := r.head; n != nil; n = n.next {
		if wanted(n.owner) {
			return n.owner
		}
		if n.next == r.head {
			break
		}
	}
	return nil
}

// items returns a copy, so that the caller may remove them as it goes.
func (r ring[T]) items() (items []*T) {
	r.find(func(item *T) bool {
		items = append(items, item)
		return false
	})
	return items
}

// A fifo is a queue of values that reuses its memory.
type fifo[T any] struct {
	items []T
	taken int
}

func (q *fifo[T]) empty() bool { return q.taken == len(q.items) }
func (q *fifo[T]) first() T    { return q.items[q.taken] }
func (q *fifo[T]) push(item T) { q.items = append(q.items, item) }

func (q *fifo[T]) pop() {
	if q.taken++; 2*q.taken >= len(q.items) {
		q.items, q.taken = q.items[:copy(q.items, q.items[q.taken:])], 0
	}
}

// without removes an item from a queue, at a cost that follows its distance from the front.
func without[T any](queue []*T, item *T) []*T {
	const short = 16 // for which moving the rest up keeps the memory in use
	i := slices.Index(queue, item)
	if len(queue) <= short {
		return slices.Delete(queue, i, i+1)
	}
	copy(queue[1:], queue[:i])
	queue[0] = nil
	return queue[1:]
}

type poolLimits struct {
	most int // none if not positive
	step int
}

// A freeList recycles objects, and makes them in batches.
type freeList[T any] struct {
	free     []*T
	made     int
	returned signal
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
	return limits.most > 0 && l.made-len(l.free) >= limits.most
}

// take returns an object. Past the limit it makes one that the list will not keep: an arriving
// message cannot wait, and credit bounds those.
func (l *freeList[T]) take(limits poolLimits) *T {
	if len(l.free) == 0 {
		if l.grow(limits.step, limits); len(l.free) == 0 {
			l.made++
			return new(T)
		}
	}
	last := len(l.free) - 1
	item := l.free[last]
	l.free = l.free[:last]
	return item
}

func (l *freeList[T]) give(item *T, e *engine) {
	if e.pools.most > 0 && l.made > e.pools.most {
		l.made--
	} else {
		l.free = append(l.free, item)
	}
	l.returned.notify(&e.scheduler)
}
