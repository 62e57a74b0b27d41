package exchange

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/mca/mca/components/rte/internal/session"
)

// address is in the abstract namespace: it has no file to leave behind, and no permissions either,
// so each end checks the other's user.
func (p setup) address() *net.UnixAddr { return &net.UnixAddr{Net: "unix", Name: "@" + p.name()} }

func sameUser(conn *net.UnixConn) bool {
	raw, err := conn.SyscallConn()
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

// A socketServer is rank 0's end of the sockets.
type socketServer struct {
	setup
	listener *net.UnixListener
	// conns has the ranks that have come.
	conns   map[int]net.Conn
	inbox   chan arrival
	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup
}

type arrival struct {
	contribution
	conn net.Conn
	err  error
}

func newSocketServer(p setup) (session.Conn, error) {
	listener, err := net.ListenUnix("unix", p.address())
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("another process is rank 0 of a job with this id: %w", err)
	}
	if err != nil {
		return nil, err
	}
	s := &socketServer{setup: p, listener: listener, conns: map[int]net.Conn{}, inbox: make(chan arrival)}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.workers.Go(s.accept)
	return s, nil
}

func (s *socketServer) accept() {
	for {
		conn, err := s.listener.AcceptUnix()
		if err != nil {
			if !errors.Is(err, net.ErrClosed) {
				s.post(arrival{err: err})
			}
			return
		}
		if !sameUser(conn) {
			conn.Close()
			continue
		}
		s.workers.Go(func() { s.read(conn) })
	}
}

func (s *socketServer) read(conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(s.ctx, func() { conn.Close() })()
	limited := &io.LimitedReader{R: conn}
	decoder := json.NewDecoder(limited)
	for rank := 0; ; {
		limited.N = 2 * session.MaxValue
		var n contribution
		if err := decoder.Decode(&n); err != nil || n.Rank == 0 {
			// What never said who it is was no rank, and is not missed.
			if rank != 0 {
				s.post(arrival{err: fmt.Errorf("rank %d ended before the job had started", rank)})
			}
			return
		}
		rank = n.Rank
		s.post(arrival{contribution: n, conn: conn, err: s.check(n)})
	}
}

func (s *socketServer) post(a arrival) {
	select {
	case s.inbox <- a:
	case <-s.ctx.Done():
	}
}

func (s *socketServer) Exchange(ctx context.Context, mine []byte) ([][]byte, error) {
	values, err := s.collect(ctx, mine)
	s.listener.Close()
	answer, _ := json.Marshal(newResult(values, err)) // bytes and strings always encode
	if err != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.Background(), reportTime)
		defer cancel()
		defer s.cancel()
	}
	defer context.AfterFunc(ctx, s.cancel)()
	for _, conn := range s.conns {
		_, _ = conn.Write(answer) // a rank that has gone fails the next round
	}
	if err == nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return values, err
}

func (s *socketServer) collect(ctx context.Context, mine []byte) ([][]byte, error) {
	values, arrived := make([][]byte, s.Size), map[int]bool{0: true}
	values[0] = slices.Clone(mine)
	// Once all are connected, one that ends is noticed, and one that is slow is waited for.
	var late <-chan time.Time
	if len(s.conns) == 0 {
		late = time.After(s.timeout)
	}
	for len(arrived) < s.Size {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-late:
			return nil, s.absent(func(rank int) bool { return arrived[rank] })
		case a := <-s.inbox:
			if a.err != nil {
				return nil, a.err
			}
			if arrived[a.Rank] {
				return nil, fmt.Errorf("two processes came as rank %d", a.Rank)
			}
			values[a.Rank], arrived[a.Rank], s.conns[a.Rank] = a.Value, true, a.conn
		}
	}
	return values, nil
}

func (s *socketServer) Close(context.Context) error {
	s.listener.Close()
	s.cancel()
	s.workers.Wait()
	return nil
}

// A socketClient is any other rank's end.
type socketClient struct {
	setup
	conn    *net.UnixConn
	decoder *json.Decoder
}

func (s *socketClient) dial(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, s.timeout, s.rankZeroAbsent())
	defer cancel()
	return poll(ctx, func() (bool, error) {
		conn, err := net.DialUnix("unix", nil, s.address())
		if errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.EAGAIN) {
			return false, nil
		}
		if err != nil {
			return false, err
		}
		if !sameUser(conn) {
			conn.Close()
			return false, fmt.Errorf("another user holds this job's socket %s; set %s to meet elsewhere", s.address(), Folder.Name())
		}
		s.conn, s.decoder = conn, json.NewDecoder(conn)
		return true, nil
	})
}

func (s *socketClient) Exchange(ctx context.Context, mine []byte) ([][]byte, error) {
	if s.conn == nil {
		if err := s.dial(ctx); err != nil {
			return nil, err
		}
	}
	defer context.AfterFunc(ctx, func() { s.conn.Close() })()
	// If rank 0 has hung up, reading says so, or finds its reason.
	_ = json.NewEncoder(s.conn).Encode(contribution{Rank: s.Rank, Size: s.Size, Value: mine})
	var v result
	err := s.decoder.Decode(&v)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("rank 0 ended before the job had started: %w", err)
	}
	return s.values(v)
}

func (s *socketClient) Close(context.Context) error {
	if s.conn != nil {
		s.conn.Close()
	}
	return nil
}
