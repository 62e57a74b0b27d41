package exchange

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/mca/mca/components/rte/internal/session"
)

// reportTime is how long a failing rank 0 tries to tell the others why.
const reportTime = time.Second

// A contribution is what a rank gives to a round.
type contribution struct {
	Rank, Size int
	Value      []byte
	// RoundID and Nonce are random, and tell this round's files from stale ones.
	RoundID, Nonce string
}

// A result is rank 0's answer to a round.
type result struct {
	Values  [][]byte
	Failure string
	Nonces  []string
}

func newResult(values [][]byte, err error) result {
	if err != nil {
		return result{Failure: err.Error()}
	}
	return result{Values: values}
}

func (p setup) prepare() (session.Connect, error) {
	orphaned := watchLauncher(p.Variable)
	return func(_ context.Context, lose func()) (session.Conn, error) {
		conn, err := p.connect()
		if err != nil {
			return nil, err
		}
		return watched(conn, orphaned, lose), nil
	}, nil
}

func (p setup) connect() (session.Conn, error) {
	switch {
	case p.folder != "":
		return newFolder(p)
	case p.Rank == 0:
		return newSocketServer(p)
	}
	return &socketClient{setup: p}, nil
}

func (p setup) name() string { return fmt.Sprintf("mca-%d-%s", os.Geteuid(), p.Job) }

func (p setup) check(n contribution) error {
	if n.Size != p.Size || n.Rank < 1 || n.Rank >= p.Size {
		return fmt.Errorf("a process came as rank %d of %d to a job of %d", n.Rank, n.Size, p.Size)
	}
	return nil
}

func (p setup) values(v result) ([][]byte, error) {
	if v.Failure != "" {
		return nil, fmt.Errorf("rank 0 gave up: %s", v.Failure)
	}
	if len(v.Values) != p.Size {
		return nil, fmt.Errorf("rank 0 is in a job of %d ranks, not %d", len(v.Values), p.Size)
	}
	return v.Values, nil
}

// absent is the error for the ranks that have not come.
func (p setup) absent(arrived func(rank int) bool) error {
	const mostNamed = 8
	var names []string
	for rank := range p.Size {
		if !arrived(rank) {
			names = append(names, "rank "+strconv.Itoa(rank))
		}
	}
	if more := len(names) - mostNamed; more > 0 {
		names = append(names[:mostNamed], fmt.Sprintf("and %d more", more))
	}
	return fmt.Errorf("%s did not come within %s (%s)", strings.Join(names, ", "), p.timeout, session.Timeout.Name())
}

func (p setup) rankZeroAbsent() error { return p.absent(func(rank int) bool { return rank != 0 }) }

// poll calls done at growing intervals until it is true or fails, or ctx ends.
func poll(ctx context.Context, done func() (bool, error)) error {
	for pause := time.Millisecond; ; pause = min(pause*3/2, 100*time.Millisecond) {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}
