package pmi

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/mca/mca/components/rte/internal/session"
)

// lastPiece ends a value. It shows where the pieces stop, and keeps an empty value from being empty.
const lastPiece = "."

func (c *client) Exchange(ctx context.Context, mine []byte) ([][]byte, error) {
	c.round++
	text := base64.RawURLEncoding.EncodeToString(mine) + lastPiece
	for piece := 0; text != ""; piece++ {
		n := min(len(text), c.pieceSize)
		if _, err := c.call(ctx, "put "+c.address(c.Rank, piece)+" value="+text[:n], "put_result"); err != nil {
			return nil, err
		}
		text = text[n:]
	}
	if err := c.barrier(ctx); err != nil {
		return nil, err
	}
	all := make([][]byte, c.Size)
	for rank := range all {
		if rank == c.Rank {
			all[rank] = slices.Clone(mine)
			continue
		}
		value, err := c.get(ctx, rank)
		if err != nil {
			return nil, fmt.Errorf("reading what rank %d gave: %w", rank, err)
		}
		all[rank] = value
	}
	return all, nil
}

// barrier has a time limit because hydra lets it wait for ever for a rank that has exited.
func (c *client) barrier(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeout,
		fmt.Errorf("another rank did not come within %s (%s); the launcher does not say which", c.timeout, session.Timeout.Name()))
	defer cancel()
	_, err := c.call(ctx, "barrier_in", "barrier_out")
	return err
}

func (c *client) get(ctx context.Context, rank int) ([]byte, error) {
	var text strings.Builder
	for piece := 0; text.Len() <= base64.RawURLEncoding.EncodedLen(session.MaxValue); piece++ {
		reply, err := c.call(ctx, "get "+c.address(rank, piece), "get_result")
		if err != nil {
			return nil, err
		}
		value, last := strings.CutSuffix(reply["value"], lastPiece)
		text.WriteString(value)
		if last {
			return base64.RawURLEncoding.DecodeString(text.String())
		}
		if len(value) != c.pieceSize {
			return nil, fmt.Errorf("the launcher cut a value of %d bytes to %d", c.pieceSize, len(value))
		}
	}
	return nil, fmt.Errorf("it is longer than %d bytes", session.MaxValue)
}

func (c *client) address(rank, piece int) string {
	return fmt.Sprintf("kvsname=%s key=mca-%d-%d-%d", c.space, c.round, rank, piece)
}
