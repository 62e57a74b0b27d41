package tcp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// listenOn takes the first free port of the range, and serves it until the module closes.
func (t *transport) listenOn(ctx context.Context, e *endpoint) error {
	settings := net.ListenConfig{Control: t.sizeBuffers, KeepAliveConfig: keepAlive}
	settings.SetMultipathTCP(false)
	first := portMin.Get(t.settings)
	last := min(first+portRange.Get(t.settings)-1, highestPort)
	var err error
	for port := first; port <= last; port++ {
		e.Port = uint16(port)
		var listener net.Listener
		if listener, err = settings.Listen(ctx, "tcp4", netip.AddrPortFrom(e.ip(), e.Port).String()); err == nil {
			t.listeners = append(t.listeners, listener)
			at := *e
			t.workers.Go(func() { t.serve(listener, at) })
			return nil
		}
		if !errors.Is(err, unix.EADDRINUSE) && !errors.Is(err, unix.EACCES) {
			return err
		}
	}
	return fmt.Errorf("btl_tcp_port_min_v4 and btl_tcp_port_range_v4 allow ports %d to %d, and none is free: %w", first, last, err)
}

func (t *transport) serve(listener net.Listener, at endpoint) {
	// A failure is most likely a lack of descriptors, which may pass.
	const pause = 50 * time.Millisecond
	for {
		conn, err := listener.Accept()
		switch {
		case err != nil:
			select {
			case <-t.life.Done():
				return
			case <-time.After(pause):
			}
		case t.wired.Load():
			conn.Close()
		default:
			t.strangers.enter(conn)
			t.workers.Go(func() {
				defer conn.Close()
				defer context.AfterFunc(t.life, func() { conn.Close() })()
				if err := t.admit(conn.(*net.TCPConn), at); err != nil {
					t.log.Debug().Err(err).Stringer("from", conn.RemoteAddr()).Msg("turned a connection away")
				}
			})
		}
	}
}

// admit makes a link of a connection that is among the strangers.
func (t *transport) admit(conn *net.TCPConn, at endpoint) error {
	_ = conn.SetDeadline(time.Now().Add(connectTimeout.Get(t.settings))) // fails only if the read will
	h, id, err := hearHello(conn, t.job.Rank(), t.job.Secret)
	if err != nil {
		t.strangers.leave(conn)
		return err
	}
	t.callers.enter(conn)
	t.strangers.leave(conn)
	defer t.callers.leave(conn)
	if err := h.challenge(); err != nil {
		return err
	}
	// Once the dialer is welcomed the job may go on, and this end must know of the link by then.
	l, err := t.adopt(conn, int(id.dialer), id, at)
	if err != nil {
		return err
	}
	if err = h.welcome(); err != nil {
		t.disown(int(id.dialer), l)
	}
	return err
}

// A lobby bounds the connections that are in their handshake. When it is full the oldest must go:
// were the newest turned away, silent connections could keep a peer out.
type lobby struct {
	seats   chan struct{}
	mu      sync.Mutex
	waiting []net.Conn
}

func newLobby(seats int) *lobby { return &lobby{seats: make(chan struct{}, seats)} }

// enter blocks until the connection that it displaces, if any, has left.
func (l *lobby) enter(conn net.Conn) {
	l.mu.Lock()
	if l.waiting = append(l.waiting, conn); len(l.waiting) > cap(l.seats) {
		l.waiting[0].Close()
		l.waiting = slices.Delete(l.waiting, 0, 1)
	}
	l.mu.Unlock()
	l.seats <- struct{}{}
}

func (l *lobby) leave(conn net.Conn) {
	l.mu.Lock()
	l.waiting = slices.DeleteFunc(l.waiting, func(c net.Conn) bool { return c == conn })
	l.mu.Unlock()
	<-l.seats
}
