package watch

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// inotify is used directly because fsnotify hides what tells a finished save from half of one:
// the close after a write, and the difference between a rename and a creation.
type inotify struct {
	fd     int
	file   *os.File // fd, for reads with a deadline
	buffer [16 << 10]byte
}

func newInotify() notifier {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if errors.Is(err, unix.EMFILE) {
		err = fmt.Errorf("the limit fs.inotify.max_user_instances or that of open files is reached: %w", err)
	}
	if err != nil {
		return unavailable{err}
	}
	return &inotify{fd: fd, file: os.NewFile(uintptr(fd), "inotify")}
}

func (n *inotify) add(path string, d detail) (watchID, error) {
	mask := uint32(unix.IN_MASK_ADD | unix.IN_EXCL_UNLINK | unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE |
		unix.IN_DELETE_SELF | unix.IN_MOVE_SELF)
	if d == writes {
		mask |= unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB
	}
	id, err := unix.InotifyAddWatch(n.fd, path, mask)
	if errors.Is(err, unix.ENOSPC) {
		return 0, errors.New("the limit fs.inotify.max_user_watches is reached")
	} else if err != nil {
		return 0, err
	}
	return watchID(id), nil
}

// remove fails only if the kernel has dropped the watch already.
func (n *inotify) remove(id watchID) { _, _ = unix.InotifyRmWatch(n.fd, uint32(id)) }

func (n *inotify) close() { _ = n.file.Close() }

func (n *inotify) wait(ctx context.Context, deadline time.Time) []event {
	const defaultQueue = 16384 // stop there, or a storm would never let us return
	var events []event
	for len(events) <= defaultQueue {
		size, err := unix.Read(n.fd, n.buffer[:])
		if err != nil {
			break
		}
		events = appendEvents(events, n.buffer[:size])
	}
	if len(events) > 0 || !time.Now().Before(deadline) {
		return events
	}
	_ = n.file.SetReadDeadline(deadline)
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = n.file.SetReadDeadline(time.Now())
		close(interrupted)
	})
	size, _ := n.file.Read(n.buffer[:]) // the one failure is the deadline
	if !stop() {
		<-interrupted
	}
	return appendEvents(nil, n.buffer[:size])
}

// appendEvents decodes a series of struct inotify_event: wd, mask, cookie, len and a padded name.
func appendEvents(events []event, raw []byte) []event {
	for len(raw) >= unix.SizeofInotifyEvent {
		end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(raw[12:]))
		events = append(events, event{
			watch: watchID(int32(binary.NativeEndian.Uint32(raw))),
			name:  string(bytes.TrimRight(raw[unix.SizeofInotifyEvent:end], "\x00")),
			op:    inotifyOp(binary.NativeEndian.Uint32(raw[4:])),
		})
		raw = raw[end:]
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
