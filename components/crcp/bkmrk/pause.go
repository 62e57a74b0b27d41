package bkmrk

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/mca/mca/components/crcp"
	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/rte/agree"
	"github.com/mca/mca/framework"
)

type coordinator struct {
	messenger *messenger
	host      *framework.Host

	// turn is held during a pause, and guards the messenger's control.
	turn chan struct{}
	// skips counts the calls whose context ended before they began, and of which the other ranks have yet to hear.
	skips atomic.Int64
}

func (c *coordinator) Messenger() pml.Messenger { return c.messenger }

func (c *coordinator) Rank() int { return c.messenger.rank }

func (c *coordinator) Host() *framework.Host { return c.host }

func (c *coordinator) Pause(ctx context.Context, purpose string, work func(context.Context, crcp.PausedJob) error) error {
	if c.messenger.control == nil {
		return errors.New("the rank has not joined its job")
	}
	defer c.announceSkipsUnlessPaused(ctx)
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
	}
	if err := ctx.Err(); err != nil {
		c.skips.Add(1)
		return err
	}
	c.announceSkips(ctx)
	return c.pause(ctx, purpose, work)
}

// announceSkips makes the other ranks' calls fail, which would otherwise pair with this rank's next.
func (c *coordinator) announceSkips(ctx context.Context) {
	control := c.messenger.control
	for range c.skips.Swap(0) {
		control.beginPause()
		_ = control.abort(ctx, &abort{control.rank, skipped})
	}
}

// announceSkipsUnlessPaused leaves them to the call that has the turn, which comes here when it ends.
func (c *coordinator) announceSkipsUnlessPaused(ctx context.Context) {
	for c.skips.Load() > 0 {
		select {
		case c.turn <- struct{}{}:
			c.announceSkips(ctx)
			<-c.turn
		default:
			return
		}
	}
}

func (c *coordinator) pause(ctx context.Context, purpose string, work func(context.Context, crcp.PausedJob) error) error {
	control, watch := c.messenger.control, startStopwatch()
	control.beginPause()
	open := c.messenger.hold()
	defer c.messenger.resume()
	if open {
		// Draining could take the message of a receive that is just being posted. And without draining
		// this rank must not wait for the others, one of which may be stuck in a send to it.
		return control.abort(ctx, &abort{control.rank, receiveOpen})
	}
	bookmarks, err := c.swapBookmarks(ctx)
	if err != nil {
		return control.abort(ctx, err)
	}
	watch.lap("exchange")
	// A bookmark came behind all the messages that it counts, so those have arrived.
	if err := c.drain(ctx, ctx, false); err != nil {
		return control.abort(ctx, err)
	}
	watch.lap("drain")
	if err := agree.Succeeded(ctx, c, c.checkBookmarks(bookmarks)); err != nil {
		return err
	}
	watch.lap("compare")
	c.host.Logger().Info().Int("drained", len(c.Drained())).Str("for", purpose).Msg("paused")
	err = c.runWork(ctx, work)
	if err == nil && purpose == crcp.Saving {
		c.messenger.markSaved()
	}
	watch.lap(purpose)
	if c.messenger.rank == 0 && timing.Get(c.host.Snapshot()) {
		watch.log(c.host)
	}
	return err
}

func (c *coordinator) runWork(ctx context.Context, work func(context.Context, crcp.PausedJob) error) error {
	returned := false
	defer func() {
		if !returned {
			_ = c.messenger.control.abort(ctx, errors.New("it panicked"))
		}
	}()
	err := work(ctx, c)
	returned = true
	return err
}

func (c *coordinator) Exchange(ctx context.Context, mine []byte) ([][]byte, error) {
	all, err := c.messenger.control.exchange(ctx, false, func(int) []byte { return mine })
	if err != nil {
		return nil, c.messenger.control.abort(ctx, err)
	}
	return all, nil
}

// hold makes new calls wait, and reports whether a receive is open.
func (m *messenger) hold() (open bool) {
	m.mu.Lock()
	m.resumed = make(chan struct{})
	m.pausing.Store(true)
	m.receivesNeedLock.Store(true)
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
	m.receivesNeedLock.Store(len(m.drained) > 0)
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
		bookmarks, err = m.control.exchange(ctx, m.sent[m.rank].messages() > 0, func(rank int) []byte { return m.sent[rank].bookmark() })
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

func (t *counter) bookmark() []byte { return strconv.AppendUint(nil, t.messages(), 10) }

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

// drain takes in the messages that have arrived, and with wait goes on until the context waiting ends.
func (c *coordinator) drain(ctx, waiting context.Context, wait bool) error {
	m := c.messenger
	for {
		claimed, err := m.Messenger.Claim(waiting, everything, wait)
		if claimed == nil {
			return err
		}
		message, err := receiveClaimed(ctx, claimed)
		if err != nil {
			return err
		}
		m.received[message.Rank].count()
		m.mu.Lock()
		m.drained.add(message)
		m.mu.Unlock()
	}
}

// receiveClaimed finishes a claimed message even if ctx ends, since nobody else could.
func receiveClaimed(ctx context.Context, claimed pml.Message) (crcp.Message, error) {
	message := crcp.Message{Envelope: claimed.Status().Envelope, Data: make([]byte, claimed.Status().Size)}
	// Under ctx, a sender that falls silent halfway cannot hold this rank for ever.
	_, err := claimed.Recv(ctx, message.Data)
	if err != nil && errors.Is(err, ctx.Err()) {
		_, err = claimed.Recv(context.WithoutCancel(ctx), message.Data)
	}
	return message, err
}

// checkBookmarks fails unless this rank has all the messages that were sent to it.
func (c *coordinator) checkBookmarks(bookmarks [][]byte) error {
	for rank, sent := range bookmarks {
		if got := c.messenger.received[rank].bookmark(); string(got) != string(sent) {
			return fmt.Errorf("the bookmarks disagree: rank %d sent %s messages to rank %d, which has %s", rank, sent, c.messenger.rank, got)
		}
	}
	return nil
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
