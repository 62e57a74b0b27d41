// Package accept takes connections from the listener of a transport or of rank 0.
package accept

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/rs/zerolog"
)

const pause = 50 * time.Millisecond

// Next returns the next connection, and fails only when the listener is closed or ctx has ended. Any other
// failure is most likely a lack of file descriptors, which may pass, so it warns once and keeps trying.
func Next(ctx context.Context, listener net.Listener, log *zerolog.Logger) (net.Conn, error) {
	for warned := false; ; warned = true {
		conn, err := listener.Accept()
		if err == nil || errors.Is(err, net.ErrClosed) {
			return conn, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
		if !warned {
			log.Warn().Err(err).Msg("cannot take a connection from another rank; trying again")
		}
	}
}
