package ob1

import (
	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/pml"
)

// A key is an envelope, with or without wildcards. Both queues are indexed by it, so that matching
// takes the same time however much is waiting.
type key struct {
	context   uint64
	rank, tag int32
}

// A pattern says which of a key's fields are wildcards.
type pattern uint8

const (
	anySource pattern = 1 << iota
	anyTag
	patterns pattern = 4
)

func keyOf(env pml.Envelope) key { return key{env.Context, int32(env.Rank), int32(env.Tag)} }

func (k key) envelope() pml.Envelope {
	return pml.Envelope{Context: k.context, Rank: int(k.rank), Tag: int(k.tag)}
}

func (k key) pattern() (p pattern) {
	if k.rank == pml.AnySource {
		p |= anySource
	}
	if k.tag == pml.AnyTag {
		p |= anyTag
	}
	return p
}

// widened returns the key of pattern p that matches a message with key k, if there is one.
func (k key) widened(p pattern) (key, bool) {
	matches := p&anyTag == 0 || k.tag >= 0
	if p&anySource != 0 {
		k.rank = pml.AnySource
	}
	if p&anyTag != 0 {
		k.tag = pml.AnyTag
	}
	return k, matches
}

type index[T any] map[key]ring[T]

func (x *index[T]) push(k key, n *node[T], owner *T) {
	if *x == nil {
		*x = index[T]{}
	}
	queue := (*x)[k]
	if queue.push(n, owner); queue.head == n {
		(*x)[k] = queue
	}
}

func (x index[T]) remove(k key, n *node[T]) {
	if n.next == n {
		delete(x, k)
		*n = node[T]{}
		return
	}
	queue := x[k]
	wasFirst := queue.head == n
	if queue.remove(n); wasFirst {
		x[k] = queue
	}
}

// postedReceives holds the receives that wait for a message.
type postedReceives struct {
	// only is the receive while there is just one, which spares the usual case all hashing.
	only    *receive
	byKey   index[receive]
	counts  [patterns]int
	stamped uint64
}

func (q *postedReceives) add(r *receive) {
	q.stamped++
	r.stamp, r.posted = q.stamped, true
	if q.only == nil && len(q.byKey) == 0 {
		q.only = r
		return
	}
	if q.only != nil {
		q.file(q.only)
		q.only = nil
	}
	q.file(r)
}

func (q *postedReceives) file(r *receive) {
	q.byKey.push(r.key, &r.node, r)
	q.counts[r.key.pattern()]++
}

func (q *postedReceives) remove(r *receive) {
	r.posted = false
	if q.only == r {
		q.only = nil
		return
	}
	q.byKey.remove(r.key, &r.node)
	q.counts[r.key.pattern()]--
}

// take removes and returns the earliest receive that matches a message, or nil.
func (q *postedReceives) take(k key) *receive {
	if r := q.only; r != nil {
		if wide, ok := k.widened(r.key.pattern()); !ok || wide != r.key {
			return nil
		}
		q.only, r.posted = nil, false
		return r
	}
	var earliest *receive
	for p := range patterns {
		if wide, ok := k.widened(p); ok && q.counts[p] > 0 {
			if r := q.byKey[wide].first(); r != nil && (earliest == nil || r.stamp < earliest.stamp) {
				earliest = r
			}
		}
	}
	if earliest != nil {
		q.remove(earliest)
	}
	return earliest
}

func (q *postedReceives) all() []*receive {
	if q.only != nil {
		return []*receive{q.only}
	}
	var all []*receive
	for _, queue := range q.byKey {
		all = append(all, queue.items()...)
	}
	return all
}

// A message is a sequenced frame that had to be stored.
type message struct {
	lane    *lane
	header  btl.Header
	payload []byte
	key     key
	// claim is set while the message is out of the queue, and waits for its claimant.
	claim *claim
	// probed says that the program knows of the message, so that its sender cannot take it back.
	probed bool

	inOrder node[message] // in the queue, or among the claimed
	byKey   [patterns]node[message]
}

// unexpectedMessages holds the messages that wait for a receive.
type unexpectedMessages struct {
	inOrder ring[message]
	byKey   index[message]
	// indexed says under which patterns messages are filed. One is added when first asked for.
	indexed      [patterns]bool
	count, bytes int
}

func (q *unexpectedMessages) add(m *message) {
	q.inOrder.push(&m.inOrder, m)
	q.count, q.bytes = q.count+1, q.bytes+len(m.payload)
	for p := range patterns {
		q.file(m, p)
	}
}

func (q *unexpectedMessages) file(m *message, p pattern) {
	if wide, ok := m.key.widened(p); ok && q.indexed[p] {
		q.byKey.push(wide, &m.byKey[p], m)
	}
}

func (q *unexpectedMessages) remove(m *message) {
	q.inOrder.remove(&m.inOrder)
	q.count, q.bytes = q.count-1, q.bytes-len(m.payload)
	for p := range patterns {
		if wide, ok := m.key.widened(p); ok && q.indexed[p] {
			q.byKey.remove(wide, &m.byKey[p])
		}
	}
}

// find returns the oldest message that a receive with key k would match, or nil.
func (q *unexpectedMessages) find(k key) *message {
	if q.count == 0 {
		return nil
	}
	if k.context == pml.AnyContext {
		return q.inOrder.find(func(m *message) bool { return m.key.context != pml.ControlContext })
	}
	if p := k.pattern(); !q.indexed[p] {
		q.indexed[p] = true
		for _, m := range q.inOrder.items() {
			q.file(m, p)
		}
	}
	return q.byKey[k].first()
}
