// Package list has a linked list whose nodes lie inside their items, so that adding one allocates nothing.
package list

// A Node is an item's place in one list.
type Node[T any] struct {
	prev, next *Node[T]
	item       *T
}

// Alone reports whether the node is the only one in its list.
func (n *Node[T]) Alone() bool { return n.next == n }

// A List is a queue of items. Its zero value is empty, and it may be copied.
type List[T any] struct{ head *Node[T] }

// First returns the oldest item, or nil.
func (l List[T]) First() *T {
	if l.head == nil {
		return nil
	}
	return l.head.item
}

// Push adds an item at the end.
func (l *List[T]) Push(n *Node[T], item *T) {
	n.item = item
	if l.head == nil {
		n.prev, n.next, l.head = n, n, n
		return
	}
	n.prev, n.next = l.head.prev, l.head
	n.prev.next, n.next.prev = n, n
}

// Remove takes a node out, in constant time.
func (l *List[T]) Remove(n *Node[T]) {
	n.prev.next, n.next.prev = n.next, n.prev
	if n.next == n {
		l.head = nil
	} else if l.head == n {
		l.head = n.next
	}
	*n = Node[T]{}
}

// All is an iterator over the items. Only the one at hand may be removed meanwhile.
func (l List[T]) All(yield func(*T) bool) {
	if l.head == nil {
		return
	}
	for n, last := l.head, l.head.prev; ; {
		next := n.next
		if !yield(n.item) || n == last {
			return
		}
		n = next
	}
}
