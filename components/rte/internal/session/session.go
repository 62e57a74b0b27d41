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

// Timeout is the parameter by which every Line limits its wait for the other ranks.
var Timeout = config.New("rte_base_meeting_timeout", time.Minute,
	"how long the ranks wait at the start of a job for one that does not come").Min(time.Millisecond).Level(3)

// A Line is a connection to the rest of a job. Its methods are never called at the same time,
// and after an Exchange has failed only Close is.
type Line interface {
	Exchange(ctx context.Context, mine []byte) ([][]byte, error)
	Close(ctx context.Context) error
}

// Connect makes a Line, which calls lose if the launcher dies. If it fails it leaves nothing open.
type Connect func(ctx context.Context, lose func()) (Line, error)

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
	life    context.Context
	end     context.CancelCauseFunc

	// turn is the lock on line. It is a channel so that a context can end the wait for it.
	turn chan struct{}
	line Line
}

// New returns a session that has not yet connected.
func New(place identity.Place, connect Connect) *Session {
	s := &Session{place: place, connect: connect, lost: make(chan struct{}), turn: make(chan struct{}, 1)}
	s.life, s.end = context.WithCancelCause(context.Background())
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
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		s.end(context.Cause(ctx))
	}
	if ctx.Err() != nil {
		s.end(context.Cause(ctx))
	}
	if s.life.Err() != nil {
		return nil, context.Cause(s.life)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.life, func() { cancel(context.Cause(s.life)) })()
	all, err := s.exchange(ctx, mine)
	if err != nil {
		s.end(err)
	}
	return all, err
}

func (s *Session) exchange(ctx context.Context, mine []byte) ([][]byte, error) {
	if len(mine) > MaxValue {
		return nil, fmt.Errorf("an exchange carries at most %d bytes a rank, not %d", MaxValue, len(mine))
	}
	if s.line == nil {
		if err := identity.Join(); err != nil {
			return nil, err
		}
		line, err := s.connect(ctx, sync.OnceFunc(func() {
			close(s.lost)
			s.end(ErrLost)
		}))
		if err != nil {
			return nil, err
		}
		s.line = line
	}
	return s.line.Exchange(ctx, mine)
}

// Close fails a pending Exchange, waits for it, and closes the line if there is one. Call it once.
func (s *Session) Close(ctx context.Context) error {
	s.end(errClosed)
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	if s.line == nil {
		return nil
	}
	return s.line.Close(ctx)
}
