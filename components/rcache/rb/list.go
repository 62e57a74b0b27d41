package rb

// A list is a queue of entries, oldest first. Its links lie inside the entries,
// so that using an entry allocates no list element.
type list struct{ first, last *link }

type link struct {
	prev, next *link
	entry      *entry // nil while in no list
}

// oldest returns nil if the list is empty.
func (l *list) oldest() *entry {
	if l.first == nil {
		return nil
	}
	return l.first.entry
}

// makeNewest adds e by its link k, or moves it to the end.
func (l *list) makeNewest(k *link, e *entry) {
	l.remove(k)
	*k = link{prev: l.last, entry: e}
	if l.last == nil {
		l.first = k
	} else {
		l.last.next = k
	}
	l.last = k
}

// remove does nothing if k is in no list.
func (l *list) remove(k *link) {
	if k.entry == nil {
		return
	}
	if k.prev == nil {
		l.first = k.next
	} else {
		k.prev.next = k.next
	}
	if k.next == nil {
		l.last = k.prev
	} else {
		k.next.prev = k.prev
	}
	*k = link{}
}
