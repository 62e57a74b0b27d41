package tcp

import (
	"fmt"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A poller moves the links' data. Without links it does nothing, and need not be open.
type poller struct {
	links map[int32]*link // those attached, by descriptor
	// only is the link while there is just one, which is read without asking epoll first.
	only *link
	// staged are the links that hold input which epoll cannot know of, and flushing those
	// with a frame in flight.
	staged, flushing []*link

	epoll  int
	events [16]unix.EpollEvent
	alarm  *alarm
}

func (p *poller) openEpoll() (err error) {
	p.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return fmt.Errorf("creating an epoll: %w", err)
	}
	p.alarm, err = newAlarm(p.epoll)
	if err != nil {
		unix.Close(p.epoll)
		return fmt.Errorf("creating an epoll: %w", err)
	}
	return nil
}

func (p *poller) closeEpoll() error {
	if p.alarm == nil {
		return nil
	}
	return unix.Close(p.epoll)
}

func (p *poller) watch(operation int, l *link, events uint32) error {
	return unix.EpollCtl(p.epoll, operation, l.socket.fd, &unix.EpollEvent{Events: events, Fd: int32(l.socket.fd)})
}

// reserve makes a link's entry in the epoll, without events. It is safe for concurrent use. Changing
// or removing the entry then allocates nothing, and cannot fail.
func (p *poller) reserve(l *link) error { return p.watch(unix.EPOLL_CTL_ADD, l, unix.EPOLLONESHOT) }
func (p *poller) unwatch(l *link)       { _ = p.watch(unix.EPOLL_CTL_DEL, l, 0) }

func (p *poller) add(l *link) {
	_ = p.watch(unix.EPOLL_CTL_MOD, l, unix.EPOLLIN)
	p.links[int32(l.socket.fd)] = l
	if p.only != nil && p.only.staged() {
		p.staged = append(p.staged, p.only)
	}
	if l.staged() {
		p.staged = append(p.staged, l)
	}
	p.findOnly()
}

func (p *poller) remove(l *link) {
	p.unwatch(l)
	delete(p.links, int32(l.socket.fd))
	same := func(other *link) bool { return other == l }
	p.staged, p.flushing = slices.DeleteFunc(p.staged, same), slices.DeleteFunc(p.flushing, same)
	p.findOnly()
}

func (p *poller) findOnly() {
	p.only = nil
	if len(p.links) == 1 {
		for _, l := range p.links {
			p.only, p.staged = l, nil
		}
	}
}

func (p *poller) awaitRoom(l *link, wanted bool) {
	if l.awaitingRoom == wanted || l.down {
		return
	}
	l.awaitingRoom = wanted
	events := uint32(unix.EPOLLIN)
	if wanted {
		events |= unix.EPOLLOUT
	}
	_ = p.watch(unix.EPOLL_CTL_MOD, l, events)
}

func (p *poller) startFlushing(l *link) {
	p.flushing = append(p.flushing, l)
	// A standing Sleep does not cover this link's room.
	p.alarm.fire()
}

func (p *poller) Poll() (moved bool) {
	if len(p.flushing) > 0 {
		moved = p.flush()
	}
	switch {
	case p.only != nil:
		if !p.only.down && p.only.receive() {
			moved = true
		}
	case len(p.staged) > 0:
		// Nothing is read meanwhile, so these run out and the others get their turn.
		p.staged = slices.DeleteFunc(p.staged, func(l *link) bool {
			l.receive()
			return !l.staged()
		})
		moved = true
	case len(p.links) > 1:
		for _, event := range readyEvents(p.epoll, p.events[:]) {
			if l := p.links[event.Fd]; l != nil && event.Events != unix.EPOLLOUT && l.receive() {
				moved = true
				if l.staged() {
					p.staged = append(p.staged, l)
				}
			}
		}
	}
	if moved {
		// This may have taken from the kernel the very event that a standing Sleep waits for.
		p.alarm.fire()
	}
	return moved
}

func (p *poller) flush() (moved bool) {
	p.flushing = slices.DeleteFunc(p.flushing, func(l *link) bool {
		moved = l.flush() || moved
		if len(l.unsent) == 0 {
			p.awaitRoom(l, false)
		}
		return len(l.unsent) == 0
	})
	return moved
}

func (p *poller) Sleep(wake func()) {
	switch {
	case len(p.links) == 0:
	case len(p.staged) > 0 || p.only != nil && p.only.staged():
		wake()
	default:
		for _, l := range p.flushing {
			p.awaitRoom(l, true)
		}
		p.alarm.set(wake)
	}
}

// readyEvents does not block.
func readyEvents(epoll int, events []unix.EpollEvent) []unix.EpollEvent {
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(epoll), uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), 0, 0, 0)
	if errno != 0 {
		return nil
	}
	return events[:n]
}
