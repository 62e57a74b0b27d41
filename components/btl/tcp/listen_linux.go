package tcp

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/internal/accept"
)

// listenOnAll returns the endpoints with their ports. It leaves out an IPv6 address that the kernel lists
// but will not bind: one that it is still checking, or has found another host to have.
func (t *transport) listenOnAll(ctx context.Context, chosen []endpoint) (listening []endpoint, err error) {
	for _, e := range chosen {
		err = t.listenOn(ctx, &e)
		switch {
		case err == nil:
			listening = append(listening, e)
		case e.ip().Is6() && errors.Is(err, unix.EADDRNOTAVAIL):
			err = fmt.Errorf("%v is tentative or a duplicate: %w", e, err)
			t.log.Info().Err(err).Msg("left an address out")
		default:
			return nil, errors.Join(err, t.stopListening())
		}
	}
	if listening == nil {
		return nil, err
	}
	return listening, nil
}

// listenOn takes the first free port of the range, and serves it until the module closes.
func (t *transport) listenOn(ctx context.Context, e *endpoint) error {
	settings := net.ListenConfig{Control: t.sizeBuffers, KeepAliveConfig: keepAlive}
	settings.SetMultipathTCP(false)
	first, count, family := portMin.Get(t.settings), portRange.Get(t.settings), e.family()
	if e.ip().Is6() {
		first, count = cmp.Or(portMin6.Get(t.settings), first), cmp.Or(portRange6.Get(t.settings), count)
	}
	last := min(first+count-1, highestPort)
	var err error
	for port := first; port <= last; port++ {
		e.Port = uint16(port)
		var listener net.Listener
		listener, err = settings.Listen(ctx, "tcp", netip.AddrPortFrom(e.ip(), e.Port).String())
		if err == nil {
			t.listeners = append(t.listeners, listener)
			at := *e
			t.workers.Go(func() { t.serve(listener, at) })
			return nil
		}
		if !errors.Is(err, unix.EADDRINUSE) && !errors.Is(err, unix.EACCES) {
			return err
		}
	}
	return fmt.Errorf("btl_tcp_port_min_v%s and btl_tcp_port_range_v%s allow ports %d to %d, and none is free: %w", family, family, first, last, err)
}

func (t *transport) serve(listener net.Listener, at endpoint) {
	for {
		conn, err := accept.Next(t.ctx, listener, t.log)
		if err != nil {
			return
		}
		t.beforeHello.Add(conn)
		t.workers.Go(func() {
			defer conn.Close()
			defer context.AfterFunc(t.ctx, func() { conn.Close() })()
			if err := t.admit(conn.(*net.TCPConn), at); err != nil {
				t.log.Debug().Err(err).Stringer("from", conn.RemoteAddr()).Msg("turned a connection away")
			}
		})
	}
}

// admit makes a link of a connection, and blocks until Accept has taken it.
func (t *transport) admit(conn *net.TCPConn, at endpoint) error {
	id, encrypted, err := t.authenticate(conn)
	if err != nil {
		return err
	}
	l, err := t.newLink(conn, encrypted, int(id.dialer), id, at)
	if err != nil {
		return err
	}
	conn.Close()
	select {
	case t.accepted <- l:
	case <-t.ctx.Done():
		t.release(l, nil)
	}
	return nil
}

// authenticate is the acceptor's whole side of the handshake, for a connection in beforeHello.
func (t *transport) authenticate(conn net.Conn) (linkID, *tlsStream, error) {
	_ = conn.SetDeadline(time.Now().Add(connectTimeout.Get(t.settings))) // fails only if the read will
	h, id, err := receiveHello(conn, t.job.Rank(), t.secret)
	if err != nil {
		t.beforeHello.Remove(conn)
		return id, nil, err
	}
	t.afterHello.Add(conn)
	t.beforeHello.Remove(conn)
	defer t.afterHello.Remove(conn)
	if err := h.finishAccepting(); err != nil {
		return id, nil, err
	}
	encrypted, err := t.startTLS(conn, h, int(id.dialer), tls.Server)
	return id, encrypted, err
}

func (t *transport) Accept(ctx context.Context) (int, btl.Link, error) {
	select {
	case l := <-t.accepted:
		return l.rank, l, nil
	case <-ctx.Done():
		return 0, nil, ctx.Err()
	}
}
