package bkmrk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mca/mca/components/pml"
)

func (c *coordinator) Exchange(ctx context.Context, mine []byte) ([][]byte, error) {
	mine = slices.Clone(mine) // a send can outlive the call
	all, err := c.exchange(ctx, false, func(int) []byte { return mine })
	if err != nil {
		c.giveUp(ctx, err)
	}
	return all, err
}

// exchange swaps one control message with every other rank, and with this one too if withSelf.
// Those go past the counts, and draining passes over them.
func (c *coordinator) exchange(ctx context.Context, withSelf bool, messageFor func(rank int) []byte) ([][]byte, error) {
	m := c.messenger
	all := make([][]byte, len(m.sent))
	all[m.rank] = messageFor(m.rank)
	// Both at once, since a limit on requests can make a send wait for a peer's receive.
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return c.tell(ctx, withSelf, messageFor) })
	both.Go(func() error {
		for ; c.unread > 0; c.unread-- {
			if err := c.hear(ctx, false, all); err != nil {
				return err
			}
		}
		return c.hear(ctx, withSelf, all)
	})
	err := both.Wait()
	return all, err
}

func (c *coordinator) peers(withSelf bool, tag int) (peers []pml.Envelope) {
	for rank := range c.messenger.sent {
		if rank != c.messenger.rank || withSelf {
			peers = append(peers, pml.Envelope{Context: pml.ControlContext, Rank: rank, Tag: tag})
		}
	}
	return peers
}

// The tags of control messages. One from giveUpTag on is empty, and adds the rank that gave up first.
const (
	exchangeTag = iota
	giveUpTag
)

// tell does not wait for its sends: a rank that refuses reads them at the next pause, and one that gives up never.
func (c *coordinator) tell(ctx context.Context, withSelf bool, messageFor func(rank int) []byte) error {
	for _, to := range c.peers(withSelf, exchangeTag) {
		if _, err := c.messenger.Messenger.StartSend(ctx, to, messageFor(to.Rank), pml.Standard); err != nil {
			return err
		}
	}
	return nil
}

func (c *coordinator) hear(ctx context.Context, withSelf bool, into [][]byte) error {
	for _, from := range c.peers(withSelf, pml.AnyTag) {
		claimed, err := c.messenger.Messenger.Claim(ctx, from, true)
		if err != nil {
			return err
		}
		message, err := receive(ctx, claimed)
		if err != nil {
			return err
		}
		if message.Tag >= giveUpTag {
			return gaveUp{message.Tag - giveUpTag}
		}
		into[from.Rank] = message.Data
	}
	return nil
}

type gaveUp struct{ rank int }

func (g gaveUp) Error() string { return fmt.Sprintf("rank %d gave up halfway", g.rank) }

// giveUpGrace bounds the wait for a request, which the settings may limit.
const giveUpGrace = time.Second

// giveUp ends this rank's pauses for good, and tells the others, who may be waiting for it.
func (c *coordinator) giveUp(ctx context.Context, why error) {
	if c.outOfStep != nil {
		return
	}
	c.outOfStep = why
	first := gaveUp{c.messenger.rank}
	errors.As(why, &first)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), giveUpGrace)
	defer cancel()
	for _, to := range c.peers(false, giveUpTag+first.rank) {
		_, _ = c.messenger.Messenger.StartSend(ctx, to, nil, pml.Standard) // a rank that is gone need not know
	}
}
