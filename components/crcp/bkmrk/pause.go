package bkmrk

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/mca/mca/components/crcp"
	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/framework"
)

type coordinator struct {
	messenger *messenger
	host      *framework.Host

	// turn is held during a pause, and guards the rest.
	turn      chan struct{}
	outOfStep error
	// unread counts the pauses that this rank refused, for each of which every peer sends a bookmark.
	unread int
}

func (c *coordinator) Messenger() pml.Messenger { return c.messenger }

func (c *coordinator) Rank() int { return c.messenger.rank }

func (c *coordinator) Host() *framework.Host { return c.host }

func (c *coordinator) Pause(ctx context.Context, purpose string, work func(context.Context, crcp.Quiet) error) error {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case c.outOfStep != nil:
		return fmt.Errorf("an earlier checkpoint was cut short, and the ranks are out of step: %w", c.outOfStep)
	case c.messenger.sent == nil:
		return errors.New("the rank has not joined its job")
	}
	watch := startStopwatch()
	open := c.messenger.hold()
	defer c.messenger.resume()
	if open {
		return c.refuse(ctx)
	}

	bookmarks, err := c.swapBookmarks(ctx)
	watch.lap("exchange")
	if refuser := slices.IndexFunc(bookmarks, func(b []byte) bool { return string(b) == refusal }); err == nil && refuser >= 0 {
		return openReceiveOn(refuser)
	}
	if err == nil {
		// A bookmark came behind all that it counts, so those have arrived.
		err = c.drain(ctx, ctx, false)
		watch.lap("drain")
	}
	if err != nil {
		c.giveUp(ctx, err)
		return err
	}
	if err := c.compare(ctx, bookmarks); err != nil {
		return err
	}
	watch.lap("compare")
	c.host.Logger().Info().Int("rank", c.messenger.rank).Int("drained", len(c.Drained())).Str("for", purpose).Msg("paused")
	err = c.run(ctx, work)
	if err == nil && purpose == crcp.Saving {
		c.messenger.markSaved()
	}
	watch.lap(purpose)
	if c.messenger.rank == 0 && timing.Get(c.host.Snapshot()) {
		watch.log(c.host)
	}
	return err
}

func (c *coordinator) run(ctx context.Context, work func(context.Context, crcp.Quiet) error) error {
	returned := false
	defer func() {
		if !returned {
			c.giveUp(ctx, errors.New("it panicked"))
		}
	}()
	err := work(ctx, c)
	returned = true
	return err
}

// refusal is sent in place of a bookmark.
const refusal = "open"

func openReceiveOn(rank int) error {
	return fmt.Errorf("%w on rank %d: wait for it or cancel it before a checkpoint", crcp.ErrOpenReceive, rank)
}

// refuse tells the peers of an open receive. It must not drain, which could take the message of a
// receive that is just being posted. So it must not wait either, for a peer may be stuck in a send.
func (c *coordinator) refuse(ctx context.Context) error {
	if err := c.tell(ctx, false, func(int) []byte { return []byte(refusal) }); err != nil {
		c.giveUp(ctx, err)
		return err
	}
	c.unread++
	return openReceiveOn(c.messenger.rank)
}

// hold makes new calls wait, and reports whether a receive is open.
func (m *messenger) hold() (open bool) {
	m.mu.Lock()
	m.resumed = make(chan struct{})
	m.pausing.Store(true)
	m.diverted.Store(true)
	probes := slices.Collect(maps.Keys(m.probes))
	m.mu.Unlock()
	for _, p := range probes {
		p.interrupt()
		<-p.ended
	}
	for i := range m.received {
		open = open || m.received[i].calls() > 0
	}
	return open
}

func (m *messenger) resume() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pausing.Store(false)
	m.diverted.Store(len(m.drained) > 0)
	close(m.resumed)
	m.resumed = nil
}

// swapBookmarks returns how many messages each rank has sent to this one. It drains all the while:
// a peer in the middle of a blocking send to this rank would otherwise never get here.
func (c *coordinator) swapBookmarks(ctx context.Context) ([][]byte, error) {
	m := c.messenger
	var bookmarks [][]byte
	swapping, ctx := errgroup.WithContext(ctx)
	draining, stopDraining := context.WithCancel(ctx)
	defer stopDraining()
	swapping.Go(func() (err error) {
		defer stopDraining()
		if err := m.awaitSends(ctx); err != nil {
			return err
		}
		// A rank need not be able to reach itself, unless it has done so.
		bookmarks, err = c.exchange(ctx, m.sent[m.rank].messages() > 0, func(rank int) []byte { return m.sent[rank].bookmark() })
		return err
	})
	swapping.Go(func() error {
		// Whatever else stops the draining shows in the exchange, or in the draining after it.
		_ = c.drain(ctx, draining, true)
		return nil
	})
	err := swapping.Wait()
	return bookmarks, err
}

func (t *tally) bookmark() []byte { return strconv.AppendUint(nil, t.messages(), 10) }

func (m *messenger) awaitSends(ctx context.Context) error {
	for i := range m.sent {
		for m.sent[i].calls() > 0 {
			select {
			case <-m.sendEnded:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return nil
}

// drain takes in the messages that have arrived, and with wait goes on until looking ends.
func (c *coordinator) drain(ctx, looking context.Context, wait bool) error {
	m := c.messenger
	for {
		claimed, err := m.Messenger.Claim(looking, everything, wait)
		if claimed == nil {
			return err
		}
		message, err := receive(ctx, claimed)
		if err != nil {
			return err
		}
		m.received[message.Rank].count()
		m.mu.Lock()
		m.drained.add(message)
		m.mu.Unlock()
	}
}

// receive finishes a claimed message even if ctx ends, since nobody else could.
func receive(ctx context.Context, claimed pml.Message) (crcp.Message, error) {
	message := crcp.Message{Envelope: claimed.Status().Envelope, Data: make([]byte, claimed.Status().Size)}
	// Under ctx, a sender that falls silent halfway cannot hold this rank for ever.
	_, err := claimed.Recv(ctx, message.Data)
	if err != nil && errors.Is(err, ctx.Err()) {
		_, err = claimed.Recv(context.WithoutCancel(ctx), message.Data)
	}
	return message, err
}

// compare has the ranks agree on whether all that was sent is accounted for.
func (c *coordinator) compare(ctx context.Context, bookmarks [][]byte) error {
	var mismatch []byte
	for rank, sent := range bookmarks {
		if got := c.messenger.received[rank].bookmark(); string(got) != string(sent) {
			mismatch = fmt.Appendf(nil, "rank %d sent %s messages to rank %d, which has %s", rank, sent, c.messenger.rank, got)
		}
	}
	all, err := c.Exchange(ctx, mismatch)
	if i := slices.IndexFunc(all, func(theirs []byte) bool { return len(theirs) > 0 }); err == nil && i >= 0 {
		return fmt.Errorf("the bookmarks disagree: %s", all[i])
	}
	return err
}

func (c *coordinator) Drained() []crcp.Message {
	c.messenger.mu.Lock()
	defer c.messenger.mu.Unlock()
	return c.messenger.drained.all()
}

func (c *coordinator) Replay(messages []crcp.Message) {
	m := c.messenger
	m.mu.Lock()
	defer m.mu.Unlock()
	messages = slices.Concat(messages, m.drained.all())
	m.drained = drainedList{}
	for _, message := range messages {
		m.drained.add(message)
	}
}
