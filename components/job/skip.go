package job

import (
	"context"
	"errors"
	"slices"
	"time"
)

var errOverlapped = errors.New("this rank has called two collectives of the group at once, so their order is unknown")

func (s *collectiveState) reasonToSkip(ctx context.Context) error {
	if s.overlapped.Load() {
		return errOverlapped
	}
	return ctx.Err()
}

// skipGrace bounds the wait for a request, which the settings may limit.
const skipGrace = time.Second

// skip makes a collective fail on the other ranks, which would otherwise pair it with this rank's next.
// It sends its ballot for every round of disseminate without waiting for theirs: nothing in those
// could outweigh a skipped call.
func (g *Group) skip(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), skipGrace)
	defer cancel()
	mine := ballot{objectsField: skippedCall, rankField: int64(g.rank)}
	leastAndMost := Bytes(slices.Concat(mine[:], mine[:]))
	for distance := 1; distance < g.Size(); distance *= 2 {
		to := g.envelope(g.ahead(distance), collectiveTag)
		if _, err := g.messenger.StartSend(ctx, to, leastAndMost, Standard); err != nil {
			return err
		}
	}
	g.collectives.skipped++
	return nil
}

// discardSkipped receives the ballots that were sent for the collectives that this rank skipped.
func (g *Group) discardSkipped(ctx context.Context) error {
	for ; g.collectives.skipped > 0; g.collectives.skipped-- {
		leastAndMost := Bytes(make([]int64, 2*ballotFields))
		for distance := 1; distance < g.Size(); distance *= 2 {
			if err := g.recvAhead(ctx, -distance, leastAndMost); err != nil {
				return err
			}
		}
	}
	return nil
}
