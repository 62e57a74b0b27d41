package job

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/mca/mca/components/internal/control"
	"github.com/mca/mca/components/pml"
)

// A Pending is a call that is not done, or a message that nobody has asked for. Its String method
// says that in words. See [pml.Pending] for the fields.
type Pending = pml.Pending

// The kinds of a [Pending].
const (
	// PendingSend is a send that is not done.
	PendingSend = pml.PendingSend
	// PendingReceive is a receive that is not done, or a probe that waits.
	PendingReceive = pml.PendingReceive
	// PendingMessage is a message that has arrived, and that no receive has matched.
	PendingMessage = pml.PendingMessage
	// PendingOther is a call that waits for something else, such as [WaitUntil].
	PendingOther = pml.PendingOther
)

// Pending returns this rank's unfinished calls in all its groups, and after them the messages that no
// receive has matched, oldest first. Its ranks are those of the whole job. It waits for no other rank.
func (j *Job) Pending() []Pending { return j.group.Pending() }

// startWatchers starts the goroutines that say what the rank waits for. Closing the job ends them.
func (j *Job) startWatchers(log *zerolog.Logger) {
	ctx, cancel := context.WithCancel(context.Background())
	j.stopWatchers = cancel
	j.watchers.Go(func() { j.warnOfStalls(ctx, log) })
	if j.launcher != nil {
		j.watchers.Go(func() { j.launcher.Receive(j.answerLauncher) })
	}
}

// warnOfStalls looks at the rank now and then, so that its calls need not read the clock.
func (j *Job) warnOfStalls(ctx context.Context, log *zerolog.Logger) {
	const (
		shortestInterval = 10 * time.Millisecond
		longestInterval  = time.Second // also how soon a new limit is seen
		looksPerLimit    = 4
	)
	var stall stallClock
	for {
		limit := pml.StallWarning.Get(j.runtime.Snapshot())
		if limit == 0 {
			stall = stallClock{}
		} else if stall.reaches(limit, j.group.Activity(), time.Now()) {
			if pending := j.Pending(); slices.ContainsFunc(pending, func(p Pending) bool { return p.Blocked }) {
				log.Warn().Msgf("no traffic for %s while %s", limit, pml.Describe(pending))
			}
		}
		interval := cmp.Or(limit/looksPerLimit, longestInterval)
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(max(interval, shortestInterval), longestInterval)):
		}
	}
}

// A stallClock measures how long a rank has waited without traffic.
type stallClock struct {
	seen    pml.Activity
	since   time.Time
	reached bool
}

// reaches is true once in each stall.
func (c *stallClock) reaches(limit time.Duration, activity pml.Activity, now time.Time) bool {
	if activity != c.seen || !activity.Waiting {
		*c = stallClock{seen: activity, since: now}
	}
	if c.reached || now.Sub(c.since) < limit {
		return false
	}
	c.reached = true
	return true
}

func (j *Job) answerLauncher(question control.Message) {
	if question.Kind != control.AskWaits {
		return
	}
	j.sendProfile() // the launcher is about to end the rank
	pending := j.Pending()
	answer := control.Message{Kind: control.Waits, Text: pml.Describe(pending)}
	for _, p := range pending {
		if p.Blocked && p.Peer != AnySource {
			answer.Peers = append(answer.Peers, p.Peer)
		}
	}
	slices.Sort(answer.Peers)
	answer.Peers = slices.Compact(answer.Peers)
	j.launcher.Send(answer)
}
