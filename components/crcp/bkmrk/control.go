package bkmrk

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mca/mca/components/pml"
)

func (c *coordinator) Exchange(ctx context.Context, mine []byte) ([][]byte, error) {
	mine = slices.Clone(mine) // a send can outlive a failed call
	all, sends, err := c.exchange(ctx, false, func(int) []byte { return mine })
	for i := 0; err == nil && i < len(sends); i++ {
		_, err = sends[i].Wait(ctx)
	}
	if err != nil {
		c.outOfStep = err
	}
	return all, err
}

// exchange swaps one control message with every other rank, and with this one too if withSelf.
// Those go past the counts, and draining passes over them. The sends may still be under way.
func (c *coordinator) exchange(ctx context.Context, withSelf bool, messageFor func(rank int) []byte) (all [][]byte, sends []pml.Request, err error) {
	m := c.messenger
	all = make([][]byte, len(m.sent))
	all[m.rank] = messageFor(m.rank)
	// Both at once, since a limit on requests can make a send wait for a peer's receive.
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() (err error) {
		sends, err = c.tell(ctx, withSelf, messageFor)
		return err
	})
	both.Go(func() error {
		for ; c.unread > 0; c.unread-- {
			if err := c.hear(ctx, false, all); err != nil {
				return err
			}
		}
		return c.hear(ctx, withSelf, all)
	})
	err = both.Wait()
	return all, sends, err
}

func (c *coordinator) peers(withSelf bool) (peers []pml.Envelope) {
	for rank := range c.messenger.sent {
		if rank != c.messenger.rank || withSelf {
			peers = append(peers, pml.Envelope{Context: pml.ControlContext, Rank: rank})
		}
	}
	return peers
}

func (c *coordinator) tell(ctx context.Context, withSelf bool, messageFor func(rank int) []byte) (sends []pml.Request, err error) {
	for _, to := range c.peers(withSelf) {
		send, err := c.messenger.Messenger.StartSend(ctx, to, messageFor(to.Rank), pml.Standard)
		if err != nil {
			return nil, err
		}
		sends = append(sends, send)
	}
	return sends, nil
}

func (c *coordinator) hear(ctx context.Context, withSelf bool, into [][]byte) error {
	for _, from := range c.peers(withSelf) {
		claimed, err := c.messenger.Messenger.Claim(ctx, from, true)
		if err != nil {
			return err
		}
		message, err := receive(ctx, claimed)
		if err != nil {
			return err
		}
		into[from.Rank] = message.Data
	}
	return nil
}
