package watch

import (
	"bytes"
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// watchesWholePath is set where a watch is cheap enough for ancestors and single files.
const watchesWholePath = true

// inotifyQueue reports what fsnotify leaves out: the close after a write, and the difference between a rename
// and a creation. Those tell a finished save from half of one. No goroutine blocks on the queue.
type inotifyQueue struct {
	fd     int
	ids    map[int]watchID // by watch descriptor
	buffer [16 << 10]byte
}

func newInotifyQueue() (*inotifyQueue, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, err
	}
	return &inotifyQueue{fd: fd, ids: map[int]watchID{}}, nil
}

func (q *inotifyQueue) add(id watchID, path string, d detail) error {
	mask := uint32(unix.IN_MASK_ADD | unix.IN_EXCL_UNLINK | unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE)
	if d == writes {
		mask |= unix.IN_MODIFY | unix.IN_CLOSE_WRITE
	}
	descriptor, err := unix.InotifyAddWatch(q.fd, path, mask)
	if err == nil {
		q.ids[descriptor] = id
	}
	return err
}

func (q *inotifyQueue) remove(id watchID) {
	for descriptor := range q.ids {
		if q.ids[descriptor] == id {
			_, _ = unix.InotifyRmWatch(q.fd, uint32(descriptor)) // fails if the kernel dropped it first
			delete(q.ids, descriptor)
		}
	}
}

func (q *inotifyQueue) close() { _ = unix.Close(q.fd) }

// drain returns the queued events without blocking.
func (q *inotifyQueue) drain() []event {
	const defaultQueue = 16384 // stop there, or a storm would never let us return
	var events []event
	for len(events) <= defaultQueue {
		size, err := unix.Read(q.fd, q.buffer[:])
		if err != nil {
			break
		}
		// Each struct inotify_event is wd, mask, cookie, len and a padded name.
		for raw := q.buffer[:size]; len(raw) > 0; {
			descriptor, mask := int(int32(binary.NativeEndian.Uint32(raw))), binary.NativeEndian.Uint32(raw[4:])
			end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(raw[12:]))
			name := bytes.TrimRight(raw[unix.SizeofInotifyEvent:end], "\x00")
			if id := q.ids[descriptor]; id != 0 || mask&unix.IN_Q_OVERFLOW != 0 {
				events = append(events, event{place{id, string(name)}, inotifyOp(mask)})
			}
			if mask&unix.IN_IGNORED != 0 {
				delete(q.ids, descriptor)
			}
			raw = raw[end:]
		}
	}
	return events
}

func inotifyOp(mask uint32) op {
	switch {
	case mask&unix.IN_Q_OVERFLOW != 0:
		return overflow
	case mask&unix.IN_CREATE != 0:
		return created
	case mask&unix.IN_MOVED_TO != 0:
		return movedIn
	case mask&(unix.IN_DELETE|unix.IN_MOVED_FROM) != 0:
		return removed
	case mask&unix.IN_MODIFY != 0:
		return writing
	case mask&unix.IN_CLOSE_WRITE != 0:
		return written
	}
	return touched
}
