package tcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// closePatience is how long closing waits for peers that take none of what is left for them.
const closePatience = 10 * time.Second

// closeLinks closes each link once the peer's kernel has all that was sent. Sooner will not do: input
// that meets a closed socket resets the connection, and that discards the output still queued.
func closeLinks(ctx context.Context, links []*link) (err error) {
	discard := make([]byte, 64<<10)
	lastOwed, lastProgress := 0, time.Now()
	for {
		owed := 0
		links = slices.DeleteFunc(links, func(l *link) bool {
			left := l.settle(discard)
			if owed += left; left == 0 {
				err = errors.Join(err, unix.Close(l.socket.fd))
			}
			return left == 0
		})
		if owed == 0 {
			return err
		}
		if owed != lastOwed {
			lastOwed, lastProgress = owed, time.Now()
		}
		if ctx.Err() != nil || time.Since(lastProgress) > closePatience {
			for _, l := range links {
				err = errors.Join(err, unix.Close(l.socket.fd))
			}
			return errors.Join(err, ctx.Err(), fmt.Errorf("closed with %d bytes that peers had not taken", owed))
		}
		// No event tells of an acknowledgement.
		time.Sleep(time.Millisecond)
	}
}

// settle flushes, and returns how many bytes the peer may yet take. It drops the input, since the
// peer may be closing too and waiting likewise.
func (l *link) settle(discard []byte) int {
	const mostReads = 64
	if l.flush(); l.broken != nil {
		return 0
	}
	for range mostReads {
		if n, err := l.socket.read(discard, nil); err != nil {
			return 0
		} else if n == 0 {
			break
		}
	}
	queued, _ := unix.IoctlGetUint32(l.socket.fd, unix.SIOCOUTQ)
	return len(l.unsent) + int(queued)
}
