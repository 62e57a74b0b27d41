package tcp

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// closeTimeout is how long closing waits for a peer that takes none of what is left for it.
const closeTimeout = 10 * time.Second

func (l *link) Close() {
	t := l.transport
	t.remove(l)
	t.workers.Go(func() { t.release(l, l.linger(t.lingerCtx)) })
}

// release closes a link's descriptor, and keeps the errors for the module's close.
func (t *transport) release(l *link, lingerErr error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.open, l)
	t.closeErr = errors.Join(t.closeErr, lingerErr, unix.Close(l.socket.fd))
}

// linger waits until the peer's kernel has all that was sent. Closing sooner will not do: input that
// meets a closed socket resets the connection, and that discards the output still queued.
func (l *link) linger(ctx context.Context) error {
	discard := make([]byte, 64<<10)
	lastOwed, lastProgress := 0, time.Now()
	for {
		owed := l.drain(discard)
		if owed == 0 {
			return nil
		}
		if owed != lastOwed {
			lastOwed, lastProgress = owed, time.Now()
		}
		if ctx.Err() != nil || time.Since(lastProgress) > closeTimeout {
			return errors.Join(ctx.Err(), fmt.Errorf("closed with %d bytes that rank %d had not taken", owed, l.rank))
		}
		// No event tells of an acknowledgement.
		time.Sleep(time.Millisecond)
	}
}

// drain flushes, and returns how many bytes the peer may yet take. It drops the input, since the
// peer may be closing too and waiting likewise.
func (l *link) drain(discard []byte) int {
	const mostReads = 64
	l.flush()
	if l.broken != nil {
		return 0
	}
	for range mostReads {
		n, err := l.socket.read(discard, nil)
		if err != nil {
			return 0
		}
		if n == 0 {
			break
		}
	}
	queued, _ := unix.IoctlGetUint32(l.socket.fd, unix.SIOCOUTQ)
	return len(l.unsent) + int(queued)
}
