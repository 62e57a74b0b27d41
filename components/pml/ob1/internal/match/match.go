// Package match pairs messages with receives. Each waits for the other in a queue that is indexed by
// envelope, so that matching takes the same time however much is waiting.
package match

import (
	"slices"

	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/pml/ob1/internal/list"
)

// A Key is an envelope, with or without wildcards.
type Key struct {
	Context   uint64
	Rank, Tag int32
}

// KeyOf takes an envelope whose rank and tag fit 32 bits.
func KeyOf(env pml.Envelope) Key { return Key{env.Context, int32(env.Rank), int32(env.Tag)} }

// Envelope undoes KeyOf.
func (k Key) Envelope() pml.Envelope {
	return pml.Envelope{Context: k.Context, Rank: int(k.Rank), Tag: int(k.Tag)}
}

// A pattern says which of a key's fields are wildcards.
type pattern uint8

const (
	anySource pattern = 1 << iota
	anyTag
	patterns pattern = 4
)

func (k Key) pattern() (p pattern) {
	if k.Rank == pml.AnySource {
		p |= anySource
	}
	if k.Tag == pml.AnyTag {
		p |= anyTag
	}
	return p
}

// widened returns the key of pattern p that matches a message with key k, if there is one.
func (k Key) widened(p pattern) (Key, bool) {
	matches := p&anyTag == 0 || k.Tag >= 0
	if p&anySource != 0 {
		k.Rank = pml.AnySource
	}
	if p&anyTag != 0 {
		k.Tag = pml.AnyTag
	}
	return k, matches
}

// takes reports whether a receive with key k matches a message.
func (k Key) takes(message Key) bool {
	return k.Context == message.Context && (k.Rank == message.Rank || k.Rank == pml.AnySource) &&
		(k.Tag == message.Tag || k.Tag == pml.AnyTag && message.Tag >= 0)
}

// mostScanned is how many items are compared one by one before a queue is indexed. Most programs
// receive in about the order of the sends, and so never pay for hashing.
const mostScanned = 16

type index[T any] map[Key]list.List[T]

func (x *index[T]) push(k Key, n *list.Node[T], item *T) {
	if *x == nil {
		*x = index[T]{}
	}
	queue := (*x)[k]
	queue.Push(n, item)
	if queue.First() == item {
		(*x)[k] = queue
	}
}

func (x index[T]) remove(k Key, n *list.Node[T]) {
	// Most keys have one item, and this spares them a look-up.
	if n.Alone() {
		delete(x, k)
		*n = list.Node[T]{}
		return
	}
	queue := x[k]
	queue.Remove(n)
	x[k] = queue
}

// A Receive is the place in [Posted] of the T that holds it.
type Receive[T any] struct {
	Key     Key
	owner   *T // nil unless it is posted
	indexed bool
	order   uint64
	node    list.Node[Receive[T]]
}

// Posted holds the receives that wait for a message. Its zero value is empty.
type Posted[T any] struct {
	// recent has the receives that are not in byKey, all of which are later than those that are.
	recent list.List[Receive[T]]
	byKey  index[Receive[T]]
	counts [patterns]int
	added  uint64
}

// Add posts a receive.
func (q *Posted[T]) Add(r *Receive[T], owner *T) {
	q.added++
	r.owner, r.indexed, r.order = owner, false, q.added
	q.recent.Push(&r.node, r)
}

// Remove reports whether the receive was posted.
func (q *Posted[T]) Remove(r *Receive[T]) bool {
	switch {
	case r.owner == nil:
		return false
	case r.indexed:
		q.byKey.remove(r.Key, &r.node)
		q.counts[r.Key.pattern()]--
	default:
		q.recent.Remove(&r.node)
	}
	r.owner = nil
	return true
}

// Take removes and returns the earliest receive that matches a message, or nil.
func (q *Posted[T]) Take(k Key) *T {
	r := q.find(k)
	if r == nil {
		return nil
	}
	owner := r.owner
	q.Remove(r)
	return owner
}

func (q *Posted[T]) find(k Key) *Receive[T] {
	if len(q.byKey) > 0 {
		if r := q.lookUp(k); r != nil {
			return r
		}
	}
	scanned := 0
	for r := range q.recent.All {
		if r.Key.takes(k) {
			return r
		}
		scanned++
		if scanned == mostScanned {
			break
		}
	}
	if scanned < mostScanned {
		return nil
	}
	q.indexRecent()
	return q.lookUp(k)
}

func (q *Posted[T]) indexRecent() {
	for r := q.recent.First(); r != nil; r = q.recent.First() {
		q.recent.Remove(&r.node)
		q.byKey.push(r.Key, &r.node, r)
		q.counts[r.Key.pattern()]++
		r.indexed = true
	}
}

func (q *Posted[T]) lookUp(k Key) (earliest *Receive[T]) {
	for p := range patterns {
		if wide, ok := k.widened(p); ok && q.counts[p] > 0 {
			if r := q.byKey[wide].First(); r != nil && (earliest == nil || r.order < earliest.order) {
				earliest = r
			}
		}
	}
	return earliest
}

// All returns the receives in a new slice.
func (q *Posted[T]) All() (all []*T) {
	for _, queue := range q.byKey {
		for r := range queue.All {
			all = append(all, r.owner)
		}
	}
	for r := range q.recent.All {
		all = append(all, r.owner)
	}
	return all
}

// A Message is the place in [Unexpected] of the T that holds it.
type Message[T any] struct {
	Key     Key
	owner   *T
	inOrder list.Node[Message[T]]
	byKey   [patterns]list.Node[Message[T]]
}

// Unexpected holds the messages that wait for a receive. Its zero value is empty.
type Unexpected[T any] struct {
	inOrder list.List[Message[T]]
	byKey   index[Message[T]]
	// indexed says under which patterns messages can be found. One is added when a scan for it
	// grows long, and all are dropped with the last message.
	indexed [patterns]bool
}

// Add stores a message.
func (q *Unexpected[T]) Add(m *Message[T], owner *T) {
	m.owner = owner
	q.inOrder.Push(&m.inOrder, m)
	if q.indexed == [patterns]bool{} {
		return
	}
	for p := range patterns {
		q.index(m, p)
	}
}

func (q *Unexpected[T]) index(m *Message[T], p pattern) {
	if wide, ok := m.Key.widened(p); ok && q.indexed[p] {
		q.byKey.push(wide, &m.byKey[p], m)
	}
}

// Remove takes a stored message out.
func (q *Unexpected[T]) Remove(m *Message[T]) {
	q.inOrder.Remove(&m.inOrder)
	if q.indexed == [patterns]bool{} {
		return
	}
	for p := range patterns {
		if wide, ok := m.Key.widened(p); ok && q.indexed[p] {
			q.byKey.remove(wide, &m.byKey[p])
		}
	}
	if q.inOrder.First() == nil {
		clear(q.indexed[:])
	}
}

// Find returns the oldest message that a receive with key k would match, or nil.
func (q *Unexpected[T]) Find(k Key) *T {
	if q.inOrder.First() == nil {
		return nil
	}
	if k.Context == pml.AnyContext {
		for m := range q.inOrder.All {
			if m.Key.Context != pml.ControlContext {
				return m.owner
			}
		}
		return nil
	}
	if p := k.pattern(); !q.indexed[p] {
		if owner, settled := q.scan(k); settled {
			return owner
		}
		q.indexed[p] = true
		for m := range q.inOrder.All {
			q.index(m, p)
		}
	}
	if m := q.byKey[k].First(); m != nil {
		return m.owner
	}
	return nil
}

// scan is Find among the oldest few. It reports whether that has settled the matter.
func (q *Unexpected[T]) scan(k Key) (owner *T, settled bool) {
	scanned := 0
	for m := range q.inOrder.All {
		if k.takes(m.Key) {
			return m.owner, true
		}
		scanned++
		if scanned == mostScanned {
			return nil, false
		}
	}
	return nil, true
}

// InOrder is an iterator over the messages, oldest first.
func (q *Unexpected[T]) InOrder(yield func(*T) bool) {
	q.inOrder.All(func(m *Message[T]) bool { return yield(m.owner) })
}

// All returns them in a new slice.
func (q *Unexpected[T]) All() []*T { return slices.Collect(q.InOrder) }
