package ob1

import (
	"errors"
	"slices"

	"github.com/rs/zerolog"

	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/pml/ob1/internal/match"
)

// A lossTable has the losses that a rank has survived, and says which calls they fail. Its zero value is empty.
type lossTable struct {
	all    []*pml.PeerError
	groups map[uint64]*groupLosses // by context
}

type groupLosses struct {
	ranks []int
	added int // how often, less the removals
	// lost has the members' losses in order. Receives from any source have been told of the first told.
	lost []*pml.PeerError
	told int
}

func (g *groupLosses) note(lost *pml.PeerError) {
	if slices.Contains(g.ranks, lost.Rank) {
		g.lost = append(g.lost, lost)
	}
}

func (l *lossTable) note(lost *pml.PeerError) {
	l.all = append(l.all, lost)
	for _, g := range l.groups {
		g.note(lost)
	}
}

func (l *lossTable) addGroup(context uint64, ranks []int) {
	if l.groups[context] == nil {
		g := &groupLosses{ranks: ranks}
		for _, lost := range l.all {
			g.note(lost)
		}
		l.groups[context] = g
	}
	l.groups[context].added++
}

func (l *lossTable) removeGroup(context uint64) {
	l.groups[context].added--
	if l.groups[context].added == 0 {
		delete(l.groups, context)
	}
}

// failsCollective returns the first loss of a group, if the tag is one of its collectives'.
// It is on every message's way, and small enough to be inlined.
func (l *lossTable) failsCollective(context uint64, tag int) error {
	if len(l.all) == 0 || tag >= pml.AnyTag {
		return nil
	}
	if g := l.groups[context]; g != nil && len(g.lost) > 0 {
		return g.lost[0]
	}
	return nil
}

// A nextLoss is the place of the loss that a receive from any source is to be told of. It may be yet to come.
type nextLoss struct {
	group *groupLosses // nil for any other receive
	index int
}

func (l *lossTable) nextFor(k match.Key) nextLoss {
	if k.Rank == pml.AnySource && l.groups != nil {
		if g := l.groups[k.Context]; g != nil {
			return nextLoss{g, g.told}
		}
	}
	return nextLoss{}
}

func (n nextLoss) hasCome() bool { return n.group != nil && n.index < len(n.group.lost) }

func (n nextLoss) peek() error { return n.group.lost[n.index] }

// markTold spares later receives the loss.
func (n nextLoss) markTold() { n.group.told = max(n.group.told, n.index+1) }

func (n nextLoss) tell() error {
	n.markTold()
	return n.peek()
}

func (m *messenger) Survive(onLoss func(*pml.PeerError)) {
	m.loop.Lock()
	defer m.loop.Unlock()
	m.onSurvivedLoss = onLoss
	m.peers.losses.groups = map[uint64]*groupLosses{}
}

func (m *messenger) AddGroup(context uint64, ranks []int) (remove func()) {
	m.loop.Lock()
	defer m.loop.Unlock()
	m.peers.losses.addGroup(context, ranks)
	return func() {
		m.loop.Lock()
		defer m.loop.Unlock()
		m.peers.losses.removeGroup(context)
	}
}

// surviveLoss fails the calls that depend on a lost rank without naming it.
func (m *messenger) surviveLoss(lost *pml.PeerError) {
	if lost.Rank == m.peers.rank {
		m.endJob(lost)
		return
	}
	// Only the few ranks that saw it for themselves warn, however large the job is.
	level := zerolog.WarnLevel
	if errors.As(lost, new(lossReport)) {
		level = zerolog.InfoLevel
	}
	m.log.WithLevel(level).Err(lost).Msg("going on without a rank")
	m.onSurvivedLoss(lost)
	losses := &m.peers.losses
	losses.note(lost)
	m.matcher.failReceives(func(k match.Key) error {
		if err := losses.failsCollective(k.Context, int(k.Tag)); err != nil {
			return err
		}
		// A receive is posted only once its group has been told of all earlier losses.
		if g := losses.nextFor(k).group; g != nil && slices.Contains(g.ranks, lost.Rank) {
			return nextLoss{g, len(g.lost) - 1}.tell()
		}
		return nil
	})
	// Their receivers are alive, but have given the collective up.
	for _, p := range m.peers.peers {
		p.sender.retractAll(func(to pml.Envelope) error { return losses.failsCollective(to.Context, to.Tag) })
	}
	// These would hold their senders' credit for ever.
	for _, stored := range m.matcher.unexpected.All() {
		if k := stored.stored.Key; losses.failsCollective(k.Context, int(k.Tag)) != nil {
			m.matcher.refuse(stored)
		}
	}
}

// whyLost returns nil for a rank that is running or has left, and for AnySource.
func (t *peerTable) whyLost(rank int) error {
	if rank == pml.AnySource || t.ranks[rank].ended == nil || errors.Is(t.ranks[rank].ended, pml.ErrLeft) {
		return nil
	}
	return t.ranks[rank].ended
}

// undelivered is the result of a Leave that has gone well. After a loss, a program cannot know what is still on its way.
func (m *messenger) undelivered() error {
	err := errors.Join(m.bufferedErr, m.matcher.unreceived.Err())
	if err != nil && len(m.peers.losses.all) > 0 {
		m.log.Info().Err(err).Msg("leaving with messages that were given up after a loss")
		return nil
	}
	return err
}
