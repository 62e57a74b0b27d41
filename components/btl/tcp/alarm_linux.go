package tcp

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// An alarm calls a function once when an epoll has events. It holds that epoll as a one-shot entry
// of another, which sits in Go's poller; so unless it is set, no packet wakes a thread.
type alarm struct {
	armed atomic.Bool
	mu    sync.Mutex
	wake  func()

	inner, outer int
	file         *os.File // owns outer
}

func newAlarm(inner int) (*alarm, error) {
	outer, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, err
	}
	// Go polls only a descriptor that is non-blocking.
	err = errors.Join(unix.SetNonblock(outer, true), unix.EpollCtl(outer, unix.EPOLL_CTL_ADD, inner, &unix.EpollEvent{Events: unix.EPOLLONESHOT}))
	if err != nil {
		return nil, errors.Join(err, unix.Close(outer))
	}
	return &alarm{inner: inner, outer: outer, file: os.NewFile(uintptr(outer), "epoll")}, nil
}

// watch blocks until stop.
func (a *alarm) watch() {
	raw, err := a.file.SyscallConn()
	if err != nil {
		return
	}
	var events [1]unix.EpollEvent
	_ = raw.Read(func(uintptr) (done bool) {
		if len(readyEvents(a.outer, events[:])) > 0 {
			a.fire()
		}
		return false
	})
}

func (a *alarm) stop() error {
	if a == nil {
		return nil
	}
	return a.file.Close()
}

func (a *alarm) set(wake func()) {
	a.mu.Lock()
	a.wake = wake
	a.mu.Unlock()
	if !a.armed.Swap(true) {
		// Changing an entry cannot fail. It fires at once if there are events already.
		_ = unix.EpollCtl(a.outer, unix.EPOLL_CTL_MOD, a.inner, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLONESHOT})
	}
}

// fire calls the function if the alarm is set.
func (a *alarm) fire() {
	if a.armed.Load() && a.armed.Swap(false) {
		a.mu.Lock()
		wake := a.wake
		a.mu.Unlock()
		wake()
	}
}
