// Package session is what the launchers between real processes share: they connect at the first
// Exchange, make one at a time, and stay failed after a failure.
package session

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mca/mca/components/rte/internal/identity"
	"github.com/mca/mca/config"
)

// Timeout is the parameter by which every Conn limits its wait for the other ranks.
var Timeout = config.New("rte_base_meeting_timeout", time.Minute,
	"how long the ranks wait at the start of a job for one that does not come").Min(time.Millisecond).Level(3)

// A Conn is a connection to the rest of a job. Its methods are never called at the same time,
// and after an Exchange has failed only Close is.
type Conn interface {
	Exchange(ctx context.Context, mine []byte) ([][]byte, error)
	Close(ctx context.Context) error
}

// Connect makes a Conn, which calls lose if the launcher dies. If it fails it leaves nothing open.
type Connect func(ctx context.Context, lose func()) (Conn, error)

// MaxValue is the most that a rank may give to one Exchange, in bytes.
const MaxValue = 1 << 20

// ErrLost is the failure of an Exchange whose launcher died.
var ErrLost = errors.New("the launcher has ended")

var errClosed = errors.New("this rank has left the job")

// A Session is an rte.Launcher.
type Session struct {
	place   identity.Place
	connect Connect
	lost    chan struct{}
	ctx     context.Context
	cancel  context.CancelCauseFunc

	// lock guards conn. It is a channel so that a context can end the wait for it.
	lock chan struct{}
	conn Conn
}

// New returns a session that has not yet connected.
func New(place identity.Place, connect Connect) *Session {
	s := &Session{place: place, connect: connect, lost: make(chan struct{}), lock: make(chan struct{}, 1)}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	return s
}

// Rank is as for rte.Launcher.
func (s *Session) Rank() int { return s.place.Rank }

// Size is as for rte.Launcher.
func (s *Session) Size() int { return s.place.Size }

// Lost is as for rte.Launcher.
func (s *Session) Lost() <-chan struct{} { return s.lost }

// Exchange is as for rte.Launcher.
func (s *Session) Exchange(ctx context.Context, mine []byte) ([][]byte, error) {
	select {
	case s.lock <- struct{}{}:
		defer func() { <-s.lock }()
	case <-ctx.Done():
		s.cancel(context.Cause(ctx))
	}
	if ctx.Err() != nil {
		s.cancel(context.Cause(ctx))
	}
	if s.ctx.Err() != nil {
		return nil, context.Cause(s.ctx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.ctx, func() { cancel(context.Cause(s.ctx)) })()
	all, err := s.exchange(ctx, mine)
	if err != nil {
		s.cancel(err)
	}
	return all, err
}

func (s *Session) exchange(ctx context.Context, mine []byte) ([][]byte, error) {
	if len(mine) > MaxValue {
		return nil, fmt.Errorf("an exchange carries at most %d bytes a rank, not %d", MaxValue, len(mine))
	}
	if s.conn == nil {
		conn, err := s.connect(ctx, sync.OnceFunc(func() {
			close(s.lost)
			s.cancel(ErrLost)
		}))
		if err != nil {
			return nil, err
		}
		s.conn = conn
	}
	return s.conn.Exchange(ctx, mine)
}

// Close fails a pending Exchange, waits for it, and closes the connection if there is one. Call it once.
func (s *Session) Close(ctx context.Context) error {
	s.cancel(errClosed)
	s.lock <- struct{}{}
	defer func() { <-s.lock }()
	if s.conn == nil {
		return nil
	}
	return s.conn.Close(ctx)
}
