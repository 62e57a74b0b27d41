package tcp

import (
	"fmt"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A poller moves the links' data. Without links it does nothing, and need not be open.
type poller struct {
	links []*link
	// staged are the links that hold a whole frame, which epoll cannot know, and flushing those
	// with a frame in flight.
	staged, flushing []*link

	epoll  int
	events [16]unix.EpollEvent
	alarm  *alarm
}

func (p *poller) openEpoll() (err error) {
	if p.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return fmt.Errorf("creating an epoll: %w", err)
	}
	if p.alarm, err = newAlarm(p.epoll); err != nil {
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
	return unix.EpollCtl(p.epoll, operation, l.socket.fd, &unix.EpollEvent{Events: events, Fd: l.slot})
}

func (p *poller) watchLink(l *link) error {
	l.slot = int32(len(p.links))
	if err := p.watch(unix.EPOLL_CTL_ADD, l, unix.EPOLLIN); err != nil {
		return fmt.Errorf("watching a connection: %w", err)
	}
	p.links = append(p.links, l)
	return nil
}

// Removing or changing the entry of an open descriptor allocates nothing, and cannot fail.
func (p *poller) forgetLink(l *link) { _ = p.watch(unix.EPOLL_CTL_DEL, l, 0) }

func (p *poller) awaitRoom(l *link, wanted bool) {
	if l.awaitingRoom == wanted || l.down {
		return
	}
	events := uint32(unix.EPOLLIN)
	if l.awaitingRoom = wanted; wanted {
		events |= unix.EPOLLOUT
	}
	_ = p.watch(unix.EPOLL_CTL_MOD, l, events)
}

func (p *poller) startFlushing(l *link) {
	p.flushing = append(p.flushing, l)
	// A standing Sleep does not cover this link's room.
	p.alarm.ring()
}

func (p *poller) Poll() (moved bool) {
	if len(p.flushing) > 0 {
		moved = p.flush()
	}
	switch {
	case len(p.links) == 1:
		if l := p.links[0]; !l.down && l.receive() {
			moved = true
		}
	case len(p.staged) > 0:
		// Nothing is read meanwhile, so these run out and the others get their turn.
		p.staged = slices.DeleteFunc(p.staged, func(l *link) bool {
			l.receive()
			return !l.in.ready()
		})
		moved = true
	case len(p.links) > 1:
		for _, event := range readyEvents(p.epoll, p.events[:]) {
			if l := p.links[event.Fd]; event.Events != unix.EPOLLOUT && l.receive() {
				if moved = true; l.in.ready() {
					p.staged = append(p.staged, l)
				}
			}
		}
	}
	if moved {
		// This may have taken from the kernel the very event that a standing Sleep waits for.
		p.alarm.ring()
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
	case len(p.staged) > 0 || p.links[0].in.ready():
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
