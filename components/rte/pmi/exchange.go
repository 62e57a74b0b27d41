package pmi

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/mca/mca/components/rte/internal/session"
)

// lastPiece ends a value. It shows where the pieces stop, and keeps an empty value from being empty.
const lastPiece = "."

// Exchange has rank 0 read every value, and put them back as one compressed table. Each get is a round
// trip to the launcher, and the table takes far fewer than one for each rank.
func (c *client) Exchange(ctx context.Context, mine []byte) ([][]byte, error) {
	c.round++
	if c.Rank == 0 {
		return c.exchangeAsRankZero(ctx, mine)
	}
	if err := c.put(ctx, mine); err != nil {
		return nil, err
	}
	// After the first, rank 0 reads the values. After the second, its table is there.
	for range 2 {
		if err := c.barrier(ctx); err != nil {
			return nil, err
		}
	}
	table, err := c.get(ctx, 0, c.Size*longestValue)
	if err != nil {
		return nil, err
	}
	return unpack(table, c.Size)
}

func (c *client) exchangeAsRankZero(ctx context.Context, mine []byte) ([][]byte, error) {
	if err := c.barrier(ctx); err != nil {
		return nil, err
	}
	all := [][]byte{append([]byte{}, mine...)}
	for rank := 1; rank < c.Size; rank++ {
		value, err := c.get(ctx, rank, longestValue)
		if err != nil {
			return nil, err
		}
		all = append(all, value)
	}
	if err := c.put(ctx, pack(all)); err != nil {
		return nil, err
	}
	if err := c.barrier(ctx); err != nil {
		return nil, err
	}
	return all, nil
}

// barrier has a time limit because hydra lets it wait for ever for a rank that has exited.
func (c *client) barrier(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeout,
		fmt.Errorf("another rank did not come within %s (%s); the launcher does not say which%s", c.timeout, session.Timeout.Name(), c.Advice))
	defer cancel()
	_, err := c.call(ctx, "barrier_in", "barrier_out")
	return err
}

func (c *client) put(ctx context.Context, value []byte) error {
	text := base64.RawURLEncoding.EncodeToString(value) + lastPiece
	for piece := 0; text != ""; piece++ {
		n := min(len(text), c.pieceSize)
		if _, err := c.call(ctx, "put "+c.address(c.Rank, piece)+" value="+text[:n], "put_result"); err != nil {
			return err
		}
		text = text[n:]
	}
	return nil
}

// get returns what a rank has put in this round, which may have up to limit bytes.
func (c *client) get(ctx context.Context, rank, limit int) ([]byte, error) {
	var text strings.Builder
	for piece := 0; base64.RawURLEncoding.DecodedLen(text.Len()) <= limit; piece++ {
		reply, err := c.call(ctx, "get "+c.address(rank, piece), "get_result")
		if err != nil {
			return nil, fmt.Errorf("reading what rank %d gave: %w", rank, err)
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
	return nil, fmt.Errorf("what rank %d gave is longer than %d bytes", rank, limit)
}

func (c *client) address(rank, piece int) string {
	return fmt.Sprintf("kvsname=%s key=mca-%d-%d-%d", c.space, c.round, rank, piece)
}
