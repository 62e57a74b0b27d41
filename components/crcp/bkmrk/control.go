package bkmrk

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mca/mca/components/collective"
	"github.com/mca/mca/components/crcp"
	"github.com/mca/mca/components/pml"
)

// control carries the messages by which the ranks run a pause. They are neither counted nor drained.
//
// Every rank numbers its calls of Pause, and each message has that number. So a rank can drop out of
// a pause at any point: it tells the others, and in its next pause discards what it had not yet read.
type control struct {
	messenger  pml.Messenger
	rank, size int

	pause uint64
	// aborted is why the current pause has ended early.
	aborted error
	// unread has the message that was received from a rank and not yet used, if any.
	unread map[int]controlMessage
}

type controlMessage struct {
	Pause uint64
	Data  []byte `json:",omitempty"`
	Abort *abort `json:",omitempty"`
}

// An abort says that a rank takes no further part in a pause.
type abort struct {
	Rank   int
	Reason abortReason
}

type abortReason int

const (
	gaveUp abortReason = iota
	skipped
	receiveOpen
)

func (a *abort) Error() string { return a.Unwrap().Error() }

func (a *abort) Unwrap() error {
	switch a.Reason {
	case skipped:
		return fmt.Errorf("%w: rank %d skipped the call, as its context had ended", collective.ErrMismatch, a.Rank)
	case receiveOpen:
		return fmt.Errorf("%w on rank %d: wait for it or cancel it before a checkpoint", crcp.ErrOpenReceive, a.Rank)
	}
	return fmt.Errorf("rank %d gave up halfway", a.Rank)
}

func (c *control) beginPause() {
	c.pause++
	c.aborted = nil
}

// exchange swaps one message with every other rank, and with this one too if withSelf.
func (c *control) exchange(ctx context.Context, withSelf bool, dataFor func(rank int) []byte) ([][]byte, error) {
	if c.aborted != nil {
		return nil, c.aborted
	}
	all := make([][]byte, c.size)
	all[c.rank] = dataFor(c.rank)
	// Both at once, since a limit on requests can make a send wait for a peer's receive.
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error {
		for _, rank := range c.peers(withSelf) {
			if err := c.send(ctx, rank, controlMessage{Pause: c.pause, Data: dataFor(rank)}); err != nil {
				return err
			}
		}
		return nil
	})
	both.Go(func() (firstAbort error) {
		// An abort does not end the wait: a later rank may be in a send that only this one's draining can finish.
		for _, rank := range c.peers(withSelf) {
			message, err := c.receive(ctx, rank)
			if err != nil {
				return err
			}
			if message.Abort != nil && firstAbort == nil {
				firstAbort = message.Abort
			}
			all[rank] = message.Data
		}
		return firstAbort
	})
	err := both.Wait()
	return all, err
}

func (c *control) peers(withSelf bool) (ranks []int) {
	for rank := range c.size {
		if rank != c.rank || withSelf {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

// send does not wait for the receiver, which reads nothing more in a pause that it has aborted.
func (c *control) send(ctx context.Context, to int, message controlMessage) error {
	data, _ := json.Marshal(message) // it has only numbers and bytes
	_, err := c.messenger.StartSend(ctx, pml.Envelope{Context: pml.ControlContext, Rank: to}, data, pml.Standard)
	return err
}

// receive returns a rank's next message of the current pause.
func (c *control) receive(ctx context.Context, from int) (controlMessage, error) {
	for c.unread[from].Pause < c.pause {
		claimed, err := c.messenger.Claim(ctx, pml.Envelope{Context: pml.ControlContext, Rank: from}, true)
		if err != nil {
			return controlMessage{}, err
		}
		received, err := receiveClaimed(ctx, claimed)
		if err != nil {
			return controlMessage{}, err
		}
		var message controlMessage
		if err := json.Unmarshal(received.Data, &message); err != nil {
			return controlMessage{}, err
		}
		c.unread[from] = message
	}
	message := c.unread[from]
	if message.Pause > c.pause {
		// That rank could not send its abort, and has gone on to a later pause.
		return controlMessage{Abort: &abort{from, gaveUp}}, nil
	}
	delete(c.unread, from)
	return message, nil
}

// abortTimeout bounds the wait for a free request, of which the settings may allow only a few.
const abortTimeout = time.Second

// abort ends this rank's part in the current pause, tells the others, who may be waiting for it, and
// returns why. Another rank's abort is passed on, so that all name the rank that stopped first.
func (c *control) abort(ctx context.Context, why error) error {
	if c.aborted != nil {
		return why
	}
	c.aborted = why
	first, ok := errors.AsType[*abort](why)
	if !ok {
		first = &abort{c.rank, gaveUp}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
	defer cancel()
	for _, rank := range c.peers(false) {
		_ = c.send(ctx, rank, controlMessage{Pause: c.pause, Abort: first}) // a rank that is gone need not know
	}
	return why
}
