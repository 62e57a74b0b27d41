package exchange

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"time"
)

// redialPause is well within reportTime, so that a rank that is waiting hears why rank 0 gave up.
const redialPause = reportTime / 4

// A client is the end of a [Network] that a rank other than 0 has.
type client struct {
	setup
	network Network
	nonce   string
	conn    net.Conn
	encoder *json.Encoder
	decoder *json.Decoder
}

// enter keeps trying until rank 0 has admitted or refused this process, or ctx ends.
func (c *client) enter(ctx context.Context) error {
	var obstacle error
	err := poll(ctx, redialPause, func() (bool, error) {
		err := c.tryToEnter(ctx)
		if err == nil || errors.As(err, new(Refusal)) {
			return true, err
		}
		// An attempt that the deadline has cut short says less than the one before.
		if deadline, limited := ctx.Deadline(); obstacle == nil || !limited || time.Now().Before(deadline) {
			obstacle = err
		}
		return false, nil
	})
	if errors.Is(err, errLate) {
		return fmt.Errorf("%w: %s", c.rankZeroAbsent(), obstacle.Error())
	}
	return err
}

func (c *client) tryToEnter(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	conn, err := c.network.Dial(ctx)
	if err != nil {
		return err
	}
	keepOpen := context.AfterFunc(ctx, func() { conn.Close() })
	err = c.claimPlace(conn)
	if !keepOpen() {
		return fmt.Errorf("%s did not answer", conn.RemoteAddr())
	}
	if err != nil {
		conn.Close()
		return err
	}
	c.conn = conn
	return nil
}

func (c *client) claimPlace(conn net.Conn) error {
	stream, err := c.network.Client(conn)
	if err != nil {
		return err
	}
	c.encoder, c.decoder = json.NewEncoder(stream), json.NewDecoder(stream)
	if err := c.encoder.Encode(claim{Rank: c.Rank, Size: c.Size, Nonce: c.nonce}); err != nil {
		return err
	}
	var answer admission
	err = c.decoder.Decode(&answer)
	switch {
	case err != nil:
		return fmt.Errorf("%s hung up: %w", conn.RemoteAddr(), err)
	case answer.TryAgain:
		return errors.New(answer.Reason)
	case answer.Reason != "":
		return Refusal{fmt.Errorf("rank 0 turned this process away: %s", answer.Reason)}
	}
	return nil
}

func (c *client) Exchange(ctx context.Context, mine []byte) ([][]byte, error) {
	if c.conn == nil {
		waiting, cancel := context.WithTimeoutCause(ctx, c.timeout, errLate)
		defer cancel()
		if err := c.enter(waiting); err != nil {
			return nil, err
		}
	}
	// Rank 0 knows who is missing, so its time must run out first.
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeout+reportTime, errLate)
	defer cancel()
	defer context.AfterFunc(ctx, func() { c.conn.Close() })()
	// If rank 0 has hung up, reading says so, or finds its reason.
	_ = c.encoder.Encode(mine)
	var r result
	err := c.decoder.Decode(&r)
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errLate):
		return nil, c.rankZeroAbsent()
	case cause != nil:
		return nil, cause
	case err != nil:
		return nil, fmt.Errorf("rank 0 ended before the job had started: %w", err)
	}
	return c.values(r)
}

func (c *client) Close(context.Context) error {
	if c.conn != nil {
		c.conn.Close()
	}
	return nil
}
