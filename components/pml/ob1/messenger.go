package ob1

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/mca/mca/components/bml"
	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/pml/ob1/internal/flow"
	"github.com/mca/mca/components/pml/ob1/internal/frame"
	"github.com/mca/mca/components/pml/ob1/internal/match"
	"github.com/mca/mca/components/pml/ob1/internal/progress"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/components/rte/agree"
)

// A messenger takes one rank's calls, checks them, and waits for their results. The loop's lock guards
// all of it, the transports included: a message then costs one lock on each side.
type messenger struct {
	loop *progress.Loop
	// refusal is why no new call is taken: not connected yet, leaving, or failed.
	refusal error
	resources
	matcher matcher
	peers   peerTable

	// These are for Pending: the calls that wait without a send or a receive of their own.
	otherWaits                map[*pml.Pending]struct{}
	waitsForAny, waitsToLeave int

	log        *zerolog.Logger
	reportLoss func(rank int)
	window     flow.Credit // the room for each peer's unmatched messages
	connecting sync.Once
	connected  bool
	closed     chan struct{}
	watcher    sync.WaitGroup
	// onSurvivedLoss is nil if a loss is to end the job.
	onSurvivedLoss func(*pml.PeerError)
}

var (
	errNotConnected = errors.New("the rank has not joined its job")
	errLauncherLost = errors.New("the job's launcher has died")
	errHasLeft      = fmt.Errorf("this rank %w", pml.ErrLeft)
)

func newMessenger(router bml.Router, log *zerolog.Logger, window flow.Credit) *messenger {
	m := &messenger{loop: progress.New(), refusal: errNotConnected, log: log, window: window, closed: make(chan struct{})}
	m.otherWaits = map[*pml.Pending]struct{}{}
	m.matcher.resources, m.matcher.losses = &m.resources, &m.peers.losses
	m.peers = peerTable{router: router, loop: m.loop, matcher: &m.matcher, onLoss: m.endJob}
	return m
}

func (m *messenger) retune(t tuning) {
	m.loop.Lock()
	defer m.loop.Unlock()
	if m.pin && !t.pin && m.cache != nil {
		m.cache.Flush()
	}
	m.tuning, m.loop.SpinTime = t, t.spinTime
	m.sends.returned.Notify()
	m.receives.returned.Notify()
}

func (m *messenger) Connect(ctx context.Context, job *rte.Roster) error {
	err := errors.New("the rank has already joined its job")
	m.connecting.Do(func() { err = m.connect(ctx, job) })
	return err
}

func (m *messenger) connect(ctx context.Context, job *rte.Roster) error {
	windows, policy, err := m.exchangeGreetings(ctx, job)
	if err != nil {
		return err
	}
	m.loop.Lock()
	m.peers.setRanks(job.Rank(), windows)
	m.reportLoss, m.peers.onMiss = job.OnLoss, job.OnMiss
	m.loop.Unlock()
	if err := m.peers.router.Join(ctx, job, &m.peers); err != nil {
		return err
	}
	// No rank goes on before all are in the ring, or it could be lost or leave unnoticed.
	if err := agree.Succeeded(ctx, job, m.joinRing(ctx, policy, job.Lost())); err != nil {
		return err
	}
	m.loop.Lock()
	defer m.loop.Unlock()
	m.connected, m.refusal = true, m.peers.failure
	return nil
}

type greeting struct {
	Version   int
	Room      flow.Credit
	Placement progress.Placement
}

func (m *messenger) exchangeGreetings(ctx context.Context, job *rte.Roster) (windows []flow.Credit, policy progress.WaitPolicy, err error) {
	mine := progress.ThisPlacement()
	greetings, err := agree.Gather(ctx, job, greeting{frame.Version, m.window, mine}, nil)
	if err != nil {
		return nil, policy, err
	}
	var others []progress.Placement
	for rank, theirs := range greetings {
		if theirs.Version != frame.Version || theirs.Room.Bytes <= 0 || theirs.Room.Announcements <= 0 || theirs.Placement.CPUs == nil {
			return nil, policy, fmt.Errorf("%s has another pml, or another version of ob1", job.Describe(rank))
		}
		windows = append(windows, theirs.Room)
		if rank != job.Rank() && job.Local(rank) {
			others = append(others, theirs.Placement)
		}
	}
	return windows, progress.NewWaitPolicy(mine, others), nil
}

// joinRing starts the polling, and blocks until this rank has its links to itself and to its neighbors.
func (m *messenger) joinRing(ctx context.Context, policy progress.WaitPolicy, launcherLost <-chan struct{}) error {
	m.loop.Lock()
	defer m.loop.Unlock()
	t := &m.peers
	if t.failure != nil {
		return t.failure
	}
	m.loop.Start(t, policy)
	m.watcher.Go(func() { m.watchLauncher(launcherLost) })
	_, _ = t.peer(t.rank) // a rank need not be able to reach itself
	t.ring.Start()
	var down *peer
	err := m.loop.Await(ctx, &t.changed, func() bool {
		down = t.findPeer(func(p *peer) bool { return p.outage.cause != nil })
		return down != nil || t.failure != nil ||
			t.ring.Watching() && t.findPeer(func(p *peer) bool { return p.out.firstPath() == nil }) == nil
	})
	if down != nil {
		return down.outage.cause
	}
	// From here on, another rank may have finished joining.
	if m.onSurvivedLoss != nil {
		t.onLoss = m.surviveLoss
	}
	return errors.Join(err, t.failure)
}

func (m *messenger) watchLauncher(lost <-chan struct{}) {
	select {
	case <-m.closed:
	case <-lost:
		m.loop.Lock()
		defer m.loop.Unlock()
		m.fail(errLauncherLost)
	}
}

func (m *messenger) endJob(lost *pml.PeerError) {
	// A rank that only waits for the ring has lost nothing, and its leaving may be why the other failed.
	t := &m.peers
	if t.leaving && t.findPeer(func(p *peer) bool { return p.rank != t.rank && p.unreleased() }) == nil {
		m.fail(errHasLeft)
		return
	}
	if m.reportLoss != nil {
		m.reportLoss(lost.Rank)
	}
	if gaveUp, ok := errors.AsType[gaveUpError](lost.Err); ok && gaveUp.left != t.rank {
		lost = &pml.PeerError{Rank: gaveUp.left, Err: fmt.Errorf("it left the job while rank %d still needed it", lost.Rank)}
	}
	m.fail(lost)
	m.log.Info().Err(lost).Msg("the job has failed")
}

func (m *messenger) GiveUp(left int) {
	t := &m.peers
	t.Lock()
	defer t.Unlock()
	if t.failure == nil && uint(left) < uint(len(t.ranks)) {
		t.announceLoss(t.rank, gaveUpError{left})
		m.fail(errHasLeft)
	}
}

// fail ends all calls, pending and later.
func (m *messenger) fail(why error) {
	if m.peers.failure == nil {
		m.refuseCalls(why)
		m.peers.fail(why)
	}
}

// refuseCalls fails the calls that wait for something to begin, and all later ones.
func (m *messenger) refuseCalls(why error) {
	m.refusal = why
	m.matcher.failReceives(func(match.Key) error { return why })
	m.sends.returned.Notify()
	m.receives.returned.Notify()
}

func (m *messenger) Leave(ctx context.Context) error {
	m.loop.Lock()
	defer m.loop.Unlock()
	t := &m.peers
	if !t.leaving {
		if m.refusal != nil {
			return m.refusal
		}
		m.refuseCalls(errHasLeft)
		m.matcher.dropAll()
		t.beginLeaving()
	}
	m.waitsToLeave++
	err := m.loop.Await(ctx, &t.changed, func() bool { return t.failure != nil || t.ring.CanEnd() && t.findPeer((*peer).unreleased) == nil })
	m.waitsToLeave--
	if p := t.findPeer((*peer).unreleased); err != nil && p != nil {
		return fmt.Errorf("rank %d has yet to take what was sent to it: %w", p.rank, err)
	} else if err != nil {
		return fmt.Errorf("the other ranks have yet to learn that this one leaves: %w", err)
	}
	if t.failure == nil {
		m.fail(errHasLeft)
		for rank, p := range t.peers {
			t.remove(rank, p.sender.errLeft)
		}
	}
	if !errors.Is(t.failure, errHasLeft) {
		return t.failure
	}
	return m.undelivered()
}

// lossNewsTime is how long closing waits for room on a link to say which rank was lost.
const lossNewsTime = 500 * time.Millisecond

func (m *messenger) close(ctx context.Context) error {
	m.loop.Lock()
	t := &m.peers
	if t.failure != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lossNewsTime)
		defer cancel()
		hasNews := func(p *peer) bool { return len(p.out.control) > 0 && p.out.route.Linked }
		_ = m.loop.Await(ctx, &t.changed, func() bool { return t.findPeer(hasNews) == nil }) // the peer sees the link end anyway
	}
	m.fail(errHasLeft)
	m.loop.Unlock()
	m.loop.Stop()
	close(m.closed)
	m.watcher.Wait()
	return nil
}

func (m *messenger) Stats() pml.Stats {
	m.loop.Lock()
	defer m.loop.Unlock()
	stats := pml.Stats{
		Unexpected: m.matcher.unexpectedCount, UnexpectedBytes: m.matcher.unexpectedBytes,
		MostFragments: m.mostFragments, MostPuts: m.mostPuts,
		PooledSends: m.sends.made, PooledReceives: m.receives.made, PooledMessages: m.messages.made, PooledPuts: m.puts.made,
	}
	if m.connected {
		for rank := range m.peers.ranks {
			stats.Paths = append(stats.Paths, m.peers.statsOf(rank)...)
		}
	}
	return stats
}
