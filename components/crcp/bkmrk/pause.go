package bkmrk

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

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
	replayed  bool
}

func (c *coordinator) Messenger() pml.Messenger { return c.messenger }

func (c *coordinator) Pause(ctx context.Context, work func(context.Context, crcp.Quiet) error) error {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	switch {
	case c.outOfStep != nil:
		return fmt.Errorf("an earlier checkpoint was cut short, and the ranks are out of step: %w", c.outOfStep)
	case c.messenger.sent == nil:
		return errors.New("the rank has not joined its job")
	}
	c.replayed = false
	watch := startStopwatch()
	open := c.messenger.hold()
	defer c.messenger.resume()

	bookmarks, err := c.swapBookmarks(ctx)
	watch.lap("exchange")
	if err == nil {
		// A bookmark came behind all that it counts, so those have arrived.
		err = c.drain(ctx, false)
		watch.lap("drain")
	}
	if err != nil {
		c.outOfStep = err
		return err
	}
	if err := c.compare(ctx, open, bookmarks); err != nil {
		return err
	}
	watch.lap("compare")
	c.host.Logger().Debug().Int("rank", c.messenger.rank).Int("drained", len(c.Drained())).Msg("paused")
	err = work(ctx, c)
	if c.replayed {
		watch.lap("restart")
	} else {
		watch.lap("checkpoint")
	}
	if c.messenger.rank == 0 && timing.Get(c.host.Snapshot()) {
		watch.log(c.host)
	}
	return err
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
	m.diverted.Store(m.drained.order.Len() > 0)
	close(m.resumed)
	m.resumed = nil
}

// swapBookmarks returns how many messages each rank has sent to this one. It drains all the while:
// a peer in the middle of a blocking send to this rank would otherwise never get here.
func (c *coordinator) swapBookmarks(ctx context.Context) (bookmarks []uint64, err error) {
	m := c.messenger
	bookmarks = make([]uint64, len(m.sent))
	swapping, ctx := errgroup.WithContext(ctx)
	draining, stopDraining := context.WithCancel(ctx)
	defer stopDraining()
	swapping.Go(func() error {
		defer stopDraining()
		if err := m.awaitSends(ctx); err != nil {
			return err
		}
		// A rank need not be able to reach itself, unless it has done so.
		all, err := c.exchange(ctx, m.sent[m.rank].messages() > 0, func(rank int) []byte { return fmt.Append(nil, m.sent[rank].messages()) })
		for rank := 0; err == nil && rank < len(all); rank++ {
			err = json.Unmarshal(all[rank], &bookmarks[rank])
		}
		return err
	})
	swapping.Go(func() error {
		// Whatever else stops the draining shows in the exchange, or in the draining after it.
		_ = c.drain(draining, true)
		return nil
	})
	return bookmarks, swapping.Wait()
}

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

// drain takes in the messages that have arrived, and with wait goes on until ctx ends.
func (c *coordinator) drain(ctx context.Context, wait bool) error {
	m := c.messenger
	for {
		claimed, err := m.Messenger.Claim(ctx, pml.Envelope{Context: pml.AnyContext}, wait)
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
	_, err := claimed.Recv(context.WithoutCancel(ctx), message.Data)
	return message, err
}

// A verdict is what one rank has against the pause.
type verdict struct {
	Open     bool
	Mismatch string
}

// compare has the ranks agree on whether all that was sent is accounted for.
func (c *coordinator) compare(ctx context.Context, open bool, bookmarks []uint64) error {
	mine := verdict{Open: open}
	for rank, sent := range bookmarks {
		if got := c.messenger.received[rank].messages(); got != sent {
			mine.Mismatch = fmt.Sprintf("rank %d sent %d messages to rank %d, which has %d", rank, sent, c.messenger.rank, got)
		}
	}
	encoded, err := json.Marshal(mine)
	if err != nil {
		return err
	}
	all, err := c.Exchange(ctx, encoded)
	for rank := 0; err == nil && rank < len(all); rank++ {
		var theirs verdict
		switch err = json.Unmarshal(all[rank], &theirs); {
		case theirs.Open:
			err = fmt.Errorf("%w on rank %d: wait for it or cancel it before a checkpoint", crcp.ErrOpenReceive, rank)
		case theirs.Mismatch != "":
			err = errors.New("the bookmarks disagree: " + theirs.Mismatch)
		}
	}
	return err
}

func (c *coordinator) Exchange(ctx context.Context, mine []byte) ([][]byte, error) {
	all, err := c.exchange(ctx, false, func(int) []byte { return mine })
	if err != nil {
		c.outOfStep = err
	}
	return all, err
}

// exchange swaps one control message with every other rank, and with this one too if withSelf.
// Those go past the counts, and draining passes over them.
func (c *coordinator) exchange(ctx context.Context, withSelf bool, messageFor func(rank int) []byte) ([][]byte, error) {
	m := c.messenger
	all := make([][]byte, len(m.sent))
	both, ctx := errgroup.WithContext(ctx)
	withEach := func(step func(pml.Envelope) error) {
		both.Go(func() (err error) {
			for rank := 0; err == nil && rank < len(all); rank++ {
				if rank != m.rank || withSelf {
					err = step(pml.Envelope{Context: pml.ControlContext, Rank: rank})
				}
			}
			return err
		})
	}
	all[m.rank] = messageFor(m.rank)
	withEach(func(to pml.Envelope) error { return m.Messenger.Send(ctx, to, messageFor(to.Rank), pml.Standard) })
	withEach(func(from pml.Envelope) error {
		claimed, err := m.Messenger.Claim(ctx, from, true)
		if err != nil {
			return err
		}
		message, err := receive(ctx, claimed)
		all[from.Rank] = message.Data
		return err
	})
	return all, both.Wait()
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
	m.drained, c.replayed = drainedList{}, true
	for _, message := range messages {
		m.drained.add(message)
	}
}

type stopwatch struct {
	start, last time.Time
	phases      []string
	times       []time.Duration
}

func startStopwatch() *stopwatch {
	now := time.Now()
	return &stopwatch{start: now, last: now}
}

func (s *stopwatch) lap(phase string) {
	now := time.Now()
	s.phases, s.times, s.last = append(s.phases, phase), append(s.times, now.Sub(s.last)), now
}

// log writes without a level: the user asked for this line, whatever the verbosity.
func (s *stopwatch) log(h *framework.Host) {
	event := h.Logger().Log()
	for i, phase := range s.phases {
		event.Float64(phase, s.times[i].Round(time.Microsecond).Seconds())
	}
	event.Float64("total", s.last.Sub(s.start).Round(time.Microsecond).Seconds()).Msg("timing, in seconds")
}
