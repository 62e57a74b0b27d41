package group

import (
	"runtime"
	"slices"
	"sync"

	"github.com/mca/mca/components/pml"
)

// Losses has the lost ranks of a job that goes on without them. Its methods are safe for concurrent use, and
// wait for no other rank. A nil *Losses is that of a job that a loss ends, and stays empty.
type Losses struct {
	survivor pml.Survivor

	mu        sync.Mutex
	all       []*pml.PeerError
	listeners map[*func(*pml.PeerError)]struct{}
}

// Survive makes a messenger that has not yet connected go on after losses.
func Survive(survivor pml.Survivor) *Losses {
	l := &Losses{survivor: survivor, listeners: map[*func(*pml.PeerError)]struct{}{}}
	survivor.Survive(l.add)
	return l
}

func (l *Losses) add(lost *pml.PeerError) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = append(l.all, lost)
	for listener := range l.listeners {
		(*listener)(lost)
	}
}

// All returns the losses in the order in which this rank learnt of them.
func (l *Losses) All() []*pml.PeerError {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.all)
}

// Listen calls listener for each loss, past ones included, until stop is called. The listener must
// not block, or call the messenger or l.
func (l *Losses) Listen(listener func(*pml.PeerError)) (stop func()) {
	if l == nil {
		return func() {}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, lost := range l.all {
		listener(lost)
	}
	l.listeners[&listener] = struct{}{}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.listeners, &listener)
	}
}

// DependOn makes the loss of any rank of whole fail g's collectives, and reach its receives from any source.
// Whole is g itself, or the group whose collectives g helps with. It waits for no other rank.
func (g *Group) DependOn(whole *Group) {
	if g.Losses != nil {
		remove := g.Losses.survivor.AddGroup(g.context, whole.jobRanks)
		runtime.AddCleanup(g, func(remove func()) { remove() }, remove)
	}
}

// Has reports whether a rank of the job is in the group.
func (g *Group) Has(jobRank int) bool { return g.jobRanks[g.groupRanks[jobRank]] == jobRank }

// FirstLoss returns the earliest known loss of a rank of the group, or nil.
func (g *Group) FirstLoss() error {
	for _, lost := range g.Losses.All() {
		if g.Has(lost.Rank) {
			return lost
		}
	}
	return nil
}

// Lost returns the group's numbers for its ranks that this one knows to be lost, in order.
func (g *Group) Lost() (ranks []int) {
	for _, lost := range g.Losses.All() {
		if g.Has(lost.Rank) {
			ranks = append(ranks, g.FromJobRank(lost.Rank))
		}
	}
	slices.Sort(ranks)
	return ranks
}
