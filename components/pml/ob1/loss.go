package ob1

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/pml/ob1/internal/frame"
)

const (
	// unreachableTimeout is how long a rank that cannot be reached has to be reached after all, or to turn
	// out to have left, or to have gone because another was lost. Such news takes only a few hops.
	unreachableTimeout = 10 * time.Second
	redialInterval     = 200 * time.Millisecond
)

// An outage is the state of a peer whose links failed before a frame had come. Its zero value is none.
type outage struct {
	cause          error
	giveUp, redial *time.Timer
	// awaitsRedial says that the router has dropped the peer, and that it may have it back.
	awaitsRedial bool
}

func (o *outage) end() {
	for _, timer := range []*time.Timer{o.giveUp, o.redial} {
		if timer != nil {
			timer.Stop()
		}
	}
	*o = outage{}
}

func (t *peerTable) peerDown(p *peer, cause error) {
	switch {
	case t.failure != nil || p.byeReceived && p.idle():
		t.remove(p.rank, p.sender.errLeft)
	case p.heardFrom:
		t.lose(p.rank, cause)
	default:
		t.waitOutOutage(p, cause)
		t.removeIfLeft(p.rank)
	}
}

func (t *peerTable) waitOutOutage(p *peer, cause error) {
	o := &p.outage
	if o.cause == nil {
		o.giveUp = t.duringOutage(p, unreachableTimeout, func() { t.lose(p.rank, o.cause) })
	}
	o.cause = cause
	// Frames may have been lost with a link that had been open, so only a first one is tried again.
	if p.hadRoute {
		return
	}
	o.awaitsRedial = true
	o.redial = t.duringOutage(p, redialInterval, func() {
		if o.awaitsRedial {
			o.awaitsRedial = t.router.AddPeer(p.rank, p) != nil
		}
	})
}

// duringOutage calls act after a delay, under the lock, unless the outage is over by then.
func (t *peerTable) duringOutage(p *peer, delay time.Duration, act func()) *time.Timer {
	return time.AfterFunc(delay, func() {
		t.Lock()
		defer t.Unlock()
		if p.outage.cause != nil {
			act()
		}
	})
}

// lose removes a rank, and tells all peers, who tell theirs. They may also see this rank end first,
// and would then blame the wrong one.
func (t *peerTable) lose(rank int, cause error) {
	if known := t.ranks[rank].ended; t.failure != nil || known != nil && !errors.Is(known, pml.ErrLeft) {
		return
	}
	t.announceLoss(rank, cause)
	lost := &pml.PeerError{Rank: rank, Err: cause}
	t.matcher.active.noteLoss(lost)
	t.onLoss(lost)
	t.remove(rank, lost)
}

func lossFrame(rank int, cause error) frame.Loss {
	loss := frame.Loss{Rank: uint64(rank), Blamed: uint64(rank)}
	if gaveUp, ok := errors.AsType[gaveUpError](cause); ok {
		loss.Blamed = uint64(gaveUp.left)
	}
	return loss
}

func (t *peerTable) announceLoss(rank int, cause error) {
	report := fmt.Sprintf("rank %d reports it gone: %v", t.rank, cause)
	if errors.As(cause, new(lossReport)) {
		report = cause.Error()
	}
	for _, p := range t.peers {
		if p.rank != t.rank {
			p.out.sendLoss(lossFrame(rank, cause), report)
		}
	}
}

// sendLoss adds the report only if the link has room at once.
func (o *outbox) sendLoss(loss frame.Loss, report string) {
	const longestReport = 1024
	o.header = loss.Header()
	path := o.route.Control
	if path == nil || !o.send(path, []byte(report[:min(len(report), longestReport, path.Traits.MaxSendSize)])) {
		o.sendOrQueue(loss.Header())
	}
}

func (p *peer) handleLoss(loss frame.Loss, report []byte) bool {
	if max(loss.Rank, loss.Blamed) >= uint64(len(p.table.ranks)) {
		return false
	}
	var cause error
	switch {
	case loss.Blamed != loss.Rank:
		cause = gaveUpError{left: int(loss.Blamed)}
	case len(report) == 0:
		cause = lossReport(fmt.Sprintf("rank %d reports it gone", p.rank))
	default:
		cause = lossReport(strings.ToValidUTF8(string(report), ""))
	}
	p.table.lose(int(loss.Rank), cause)
	return true
}

// A lossReport is the cause of a loss in the words of the rank that noticed it. It is passed on unchanged.
type lossReport string

func (r lossReport) Error() string { return string(r) }

// A gaveUpError is how a rank was lost that could not go on after another had left.
type gaveUpError struct{ left int }

func (e gaveUpError) Error() string {
	return fmt.Sprintf("it gave up, because rank %d had left", e.left)
}
