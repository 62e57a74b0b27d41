package exchange

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/mca/mca/components/internal/accept"
	"github.com/mca/mca/components/rte/internal/session"
)

// mostStrangers is how many connections may be in their handshake, beyond one for each rank.
const mostStrangers = 128

// A server is rank 0's end of a [Network]. It listens until it closes, so that a process that comes
// too late hears why.
type server struct {
	setup
	network  Network
	listener net.Listener
	pending  *accept.Pending
	members  *members
	inbox    chan arrival
	warning  sync.Once

	ctx    context.Context // ends when the server closes
	cancel context.CancelFunc
	// stopProbing ends the search for a second rank 0.
	stopProbing context.CancelFunc
	workers     sync.WaitGroup
}

// An arrival is a rank's value for the current round, or why the round cannot succeed.
type arrival struct {
	rank  int
	value []byte
	err   error
}

func newServer(ctx context.Context, p setup, network Network) (session.Conn, error) {
	listener, err := network.Listen(ctx)
	if err != nil {
		return nil, err
	}
	s := &server{
		setup: p, network: network, listener: listener, inbox: make(chan arrival),
		pending: accept.NewPending(p.Size + mostStrangers), members: newMembers(p, rand.Text()),
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	probing, stopProbing := context.WithCancel(s.ctx)
	s.stopProbing = stopProbing
	s.workers.Go(s.acceptAll)
	if p.Size > 1 {
		s.workers.Go(func() { s.probe(probing) })
	}
	return s, nil
}

// probe goes where the other ranks go. If that leads to another rank 0, both fail, and do not wait for nobody.
func (s *server) probe(ctx context.Context) {
	c := &client{setup: s.setup, network: s.network, nonce: s.members.nonce}
	defer c.Close(ctx)
	if err := c.enter(ctx); errors.As(err, new(Refusal)) {
		s.post(ctx, arrival{err: fmt.Errorf("another process is rank 0 at this job's address: %w", err)})
	}
}

func (s *server) acceptAll() {
	for {
		conn, err := accept.Next(s.ctx, s.listener, s.log)
		if err != nil {
			return
		}
		s.pending.Add(conn)
		s.workers.Go(func() {
			defer conn.Close()
			defer context.AfterFunc(s.ctx, func() { conn.Close() })()
			s.serve(conn)
		})
	}
}

func (s *server) serve(conn net.Conn) {
	p, c, err := s.readClaim(conn)
	if errors.As(err, new(Refusal)) {
		s.warning.Do(func() {
			s.log.Warn().Err(err).Stringer("from", conn.RemoteAddr()).Msg("turned a connection away; further ones are not reported")
		})
	}
	if err != nil {
		return
	}
	answer, fault := s.members.admit(c, p)
	if fault != nil {
		s.post(s.ctx, arrival{err: fault})
	}
	if answer.Reason != "" || c.Rank == 0 {
		return
	}
	for {
		var value []byte
		if err := p.receive(&value); err != nil {
			s.members.leave(c.Rank)
			s.post(s.ctx, arrival{err: fmt.Errorf("rank %d ended before the job had started", c.Rank)})
			return
		}
		s.post(s.ctx, arrival{rank: c.Rank, value: value})
	}
}

// readClaim is the part of the handshake in which the other end may be anyone.
func (s *server) readClaim(conn net.Conn) (p *peer, c claim, err error) {
	defer s.pending.Remove(conn)
	// These fail only if the reads will.
	_ = conn.SetDeadline(time.Now().Add(handshakeTimeout))
	defer func() { _ = conn.SetDeadline(time.Time{}) }()
	stream, err := s.network.Server(conn)
	if err != nil {
		return nil, c, err
	}
	p = newPeer(stream)
	err = p.receive(&c)
	return p, c, err
}

func (s *server) post(ctx context.Context, a arrival) {
	select {
	case s.inbox <- a:
	case <-ctx.Done():
	}
}

func (s *server) Exchange(ctx context.Context, mine []byte) ([][]byte, error) {
	values, err := s.collect(ctx, mine)
	s.stopProbing()
	if err != nil {
		s.report(ctx, err)
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, s.timeout, fmt.Errorf("a rank did not take its answer within %s (%s)", s.timeout, session.Timeout.Name()))
	defer cancel()
	defer context.AfterFunc(ctx, s.cancel)()
	sendToAll(s.members.all(), result{Values: values})
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return values, nil
}

func (s *server) collect(ctx context.Context, mine []byte) ([][]byte, error) {
	values, arrived := make([][]byte, s.Size), map[int]bool{0: true}
	values[0] = slices.Clone(mine)
	for late := time.After(s.timeout); len(arrived) < s.Size; {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-late:
			return nil, s.absent(func(rank int) bool { return arrived[rank] })
		case a := <-s.inbox:
			if a.err != nil {
				return nil, a.err
			}
			values[a.rank], arrived[a.rank] = a.value, true
		}
	}
	return values, nil
}

// report tells the ranks why the job has failed. If some have not come, it stays a moment for those on their way.
func (s *server) report(ctx context.Context, failure error) {
	defer s.cancel()
	defer time.AfterFunc(reportTime, s.cancel).Stop()
	admitted := s.members.fail(failure)
	sendToAll(admitted, newResult(nil, failure))
	if len(admitted) < s.Size-1 {
		select {
		case <-ctx.Done():
		case <-s.ctx.Done():
		}
	}
}

func (s *server) Close(context.Context) error {
	s.cancel()
	s.listener.Close()
	s.workers.Wait()
	return nil
}

// A peer is the server's end of one authenticated connection.
type peer struct {
	stream  io.Writer
	limited *io.LimitedReader
	decoder *json.Decoder
}

func newPeer(stream io.ReadWriter) *peer {
	limited := &io.LimitedReader{R: stream}
	return &peer{stream: stream, limited: limited, decoder: json.NewDecoder(limited)}
}

func (p *peer) receive(into any) error {
	p.limited.N = 2 * session.MaxValue
	return p.decoder.Decode(into)
}

func sendToAll(peers []*peer, r result) {
	encoded, _ := json.Marshal(r) // bytes and strings always encode
	for _, p := range peers {
		_, _ = p.stream.Write(encoded) // a rank that has gone fails the next round
	}
}
