package meeting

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
func (p plan) address() *net.UnixAddr { return &net.UnixAddr{Net: "unix", Name: "@" + p.name()} }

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

// A hub is rank 0's end of the sockets.
type hub struct {
	plan
	listener *net.UnixListener
	// conns has the ranks that have come.
	conns   map[int]net.Conn
	inbox   chan arrival
	life    context.Context
	end     context.CancelFunc
	workers sync.WaitGroup
}

type arrival struct {
	note
	conn net.Conn
	err  error
}

func newHub(p plan) (session.Line, error) {
	listener, err := net.ListenUnix("unix", p.address())
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("another process is rank 0 of a job with this id: %w", err)
	}
	if err != nil {
		return nil, err
	}
	h := &hub{plan: p, listener: listener, conns: map[int]net.Conn{}, inbox: make(chan arrival)}
	h.life, h.end = context.WithCancel(context.Background())
	h.workers.Go(h.accept)
	return h, nil
}

func (h *hub) accept() {
	for {
		conn, err := h.listener.AcceptUnix()
		if err != nil {
			if !errors.Is(err, net.ErrClosed) {
				h.post(arrival{err: err})
			}
			return
		}
		if !sameUser(conn) {
			conn.Close()
			continue
		}
		h.workers.Go(func() { h.read(conn) })
	}
}

func (h *hub) read(conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(h.life, func() { conn.Close() })()
	limited := &io.LimitedReader{R: conn}
	decoder := json.NewDecoder(limited)
	for rank := 0; ; {
		limited.N = 2 * session.MaxValue
		var n note
		if err := decoder.Decode(&n); err != nil || n.Rank == 0 {
			// What never said who it is was no rank, and is not missed.
			if rank != 0 {
				h.post(arrival{err: fmt.Errorf("rank %d ended before the job had started", rank)})
			}
			return
		}
		rank = n.Rank
		h.post(arrival{note: n, conn: conn, err: h.check(n)})
	}
}

func (h *hub) post(a arrival) {
	select {
	case h.inbox <- a:
	case <-h.life.Done():
	}
}

func (h *hub) Exchange(ctx context.Context, mine []byte) ([][]byte, error) {
	values, err := h.collect(ctx, mine)
	h.listener.Close()
	answer, _ := json.Marshal(newVerdict(values, err)) // bytes and strings always encode
	if err != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.Background(), farewell)
		defer cancel()
		defer h.end()
	}
	defer context.AfterFunc(ctx, h.end)()
	for _, conn := range h.conns {
		_, _ = conn.Write(answer) // a rank that has gone fails the next round
	}
	if err == nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return values, err
}

func (h *hub) collect(ctx context.Context, mine []byte) ([][]byte, error) {
	values, came := make([][]byte, h.Size), map[int]bool{0: true}
	values[0] = slices.Clone(mine)
	// Once all are connected, one that ends is noticed, and one that is slow is waited for.
	var late <-chan time.Time
	if len(h.conns) == 0 {
		late = time.After(h.timeout)
	}
	for len(came) < h.Size {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-late:
			return nil, h.absent(func(rank int) bool { return came[rank] })
		case a := <-h.inbox:
			if a.err != nil {
				return nil, a.err
			}
			if came[a.Rank] {
				return nil, fmt.Errorf("two processes came as rank %d", a.Rank)
			}
			values[a.Rank], came[a.Rank], h.conns[a.Rank] = a.Value, true, a.conn
		}
	}
	return values, nil
}

func (h *hub) Close(context.Context) error {
	h.listener.Close()
	h.end()
	h.workers.Wait()
	return nil
}

// A spoke is any other rank's end.
type spoke struct {
	plan
	conn    *net.UnixConn
	decoder *json.Decoder
}

func (s *spoke) dial(ctx context.Context) error {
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

func (s *spoke) Exchange(ctx context.Context, mine []byte) ([][]byte, error) {
	if s.conn == nil {
		if err := s.dial(ctx); err != nil {
			return nil, err
		}
	}
	defer context.AfterFunc(ctx, func() { s.conn.Close() })()
	// If rank 0 has hung up, reading says so, or finds its reason.
	_ = json.NewEncoder(s.conn).Encode(note{Rank: s.Rank, Size: s.Size, Value: mine})
	var v verdict
	err := s.decoder.Decode(&v)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("rank 0 ended before the job had started: %w", err)
	}
	return s.result(v)
}

func (s *spoke) Close(context.Context) error {
	if s.conn != nil {
		s.conn.Close()
	}
	return nil
}
