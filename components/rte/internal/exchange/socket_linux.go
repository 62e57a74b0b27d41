package exchange

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
)

// A localSocket is the [Network] of one host. Its name is in the abstract namespace: it has no file to
// leave behind, and no permissions either, so each end checks the other's user.
type localSocket string

func (s localSocket) Listen(ctx context.Context) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", string(s))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("another process is rank 0 of a job with this id: %w", err)
	}
	return listener, err
}

func (s localSocket) Dial(ctx context.Context) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", string(s))
	if err != nil && ctx.Err() == nil && !errors.Is(err, syscall.ECONNREFUSED) && !errors.Is(err, syscall.EAGAIN) {
		return nil, Refusal{err}
	}
	return conn, err
}

func (s localSocket) Server(conn net.Conn) (io.ReadWriter, error) {
	if !sameUser(conn) {
		return nil, errors.New("it is another user's")
	}
	return conn, nil
}

func (s localSocket) Client(conn net.Conn) (io.ReadWriter, error) {
	if !sameUser(conn) {
		return nil, Refusal{fmt.Errorf("another user holds this job's socket %s; set %s to meet elsewhere", s, Folder.Name())}
	}
	return conn, nil
}

func sameUser(conn net.Conn) bool {
	raw, err := conn.(*net.UnixConn).SyscallConn()
	if err != nil {
		return false
	}
	same := false
	err = raw.Control(func(fd uintptr) {
		peer, err := syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED)
		same = err == nil && int(peer.Uid) == os.Geteuid()
	})
	return err == nil && same
}
