package collective

import (
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/mca/mca/components/pml"
)

// A waitList has what a rank waits for outside its messenger. Its zero value is empty.
type waitList struct {
	mu     sync.Mutex
	active map[*notedWait]struct{}
	// spare keeps a collective that often waits long from allocating.
	spare []*notedWait
	ended uint64
}

type notedWait struct {
	describe func() []pml.Pending
	done     func()
}

// NoteWait lists a wait that the messenger knows nothing of, until done is called, which must happen once.
// Any goroutine may call describe meanwhile. It takes a lock, so call it only once a wait has grown long.
func (g *Group) NoteWait(describe func() []pml.Pending) (done func()) {
	l := &g.job.waits
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.active == nil {
		l.active = map[*notedWait]struct{}{}
	}
	if len(l.spare) == 0 {
		fresh := new(notedWait)
		fresh.done = func() { l.end(fresh) }
		l.spare = append(l.spare, fresh)
	}
	last := len(l.spare) - 1
	wait := l.spare[last]
	l.spare = l.spare[:last]
	wait.describe, l.active[wait] = describe, struct{}{}
	return wait.done
}

func (l *waitList) end(wait *notedWait) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.active, wait)
	wait.describe = nil
	l.spare = append(l.spare, wait)
	l.ended++
}

// Activity is that of the messenger and of the noted waits, in all this rank's groups. It waits for no other rank.
func (g *Group) Activity() pml.Activity {
	activity := g.Messenger.Activity()
	l := &g.job.waits
	l.mu.Lock()
	defer l.mu.Unlock()
	return pml.Activity{Traffic: activity.Traffic + l.ended, Waiting: activity.Waiting || len(l.active) > 0}
}

// Pending returns what is unfinished in all this rank's groups. It waits for no other rank.
func (g *Group) Pending() []pml.Pending {
	var all []pml.Pending
	l := &g.job.waits
	l.mu.Lock()
	for wait := range l.active {
		all = append(all, wait.describe()...)
	}
	l.mu.Unlock()
	// What a collective has only started is its own affair.
	all = slices.DeleteFunc(append(all, g.Messenger.Pending()...), func(p pml.Pending) bool {
		return p.Collective != "" && !p.Blocked && p.Kind != pml.PendingMessage
	})
	g.job.nameCollectives(all)
	return all
}

// WaitFor describes the running collective's wait for a rank of the group.
func (g *Group) WaitFor(rank int) pml.Pending {
	p := pml.NewPending(pml.PendingReceive, g.Envelope(rank, Tag), 0)
	p.Blocked = true
	return p
}

// A callName has the name of a group's latest collective, for other goroutines to read.
type callName struct {
	latest atomic.Pointer[string]
	// known spares calls that take turns an allocation each.
	known []*string
}

func (n *callName) set(name string) {
	if latest := n.latest.Load(); latest != nil && *latest == name {
		return
	}
	i := slices.IndexFunc(n.known, func(known *string) bool { return *known == name })
	if i < 0 {
		i, n.known = len(n.known), append(n.known, new(name))
	}
	n.latest.Store(n.known[i])
}

// context returns the number that the group's messages carry.
func (g *Group) context() uint64 { return g.Envelope(0, Tag).Context }

// register holds the group weakly, since a group needs no freeing.
func (m *membership) register(g *Group) {
	groups, pointer := m.groups, weak.Make(g)
	groups.Store(g.context(), pointer)
	// A part that is made anew has the context of the old one.
	runtime.AddCleanup(g, func(context uint64) { groups.CompareAndDelete(context, pointer) }, g.context())
}

// nameCollectives puts the call and the group that the program knows into the entries of collectives.
func (m *membership) nameCollectives(all []pml.Pending) {
	for i := range all {
		p := &all[i]
		if p.Collective == "" || p.Tag != Tag {
			continue
		}
		registered, _ := m.groups.Load(p.Group)
		pointer, _ := registered.(weak.Pointer[Group])
		g := pointer.Value()
		if g == nil {
			continue
		}
		g = g.callersGroup()
		p.Group = g.context()
		// A message may be from a call that this rank has not reached.
		if name := g.name.latest.Load(); name != nil && p.Kind != pml.PendingMessage {
			p.Collective = *name
		}
	}
}

// nameInError is nameCollectives for a call that has failed.
func (m *membership) nameInError(err error) {
	if waited, ok := errors.AsType[*pml.WaitError](err); ok {
		m.nameCollectives(waited.Pending)
	}
}
