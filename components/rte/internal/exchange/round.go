package exchange

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/mca/mca/components/rte/internal/session"
)

// reportTime is how long a failing rank 0 tries to tell the others why.
const reportTime = time.Second

var errLate = errors.New("late")

// A claim is the place that a process says it has.
type claim struct {
	Rank, Size int
	// Nonce is random, and tells this claim from another to the same place.
	Nonce string
}

// A result is rank 0's answer to a round.
type result struct {
	Values  [][]byte
	Failure string
}

func newResult(values [][]byte, err error) result {
	if err != nil {
		return result{Failure: err.Error()}
	}
	return result{Values: values}
}

func (p setup) check(c claim) error {
	if c.Size != p.Size || c.Rank < 0 || c.Rank >= p.Size {
		return fmt.Errorf("the sizes differ: a process came as rank %d of %d to a job of %d", c.Rank, c.Size, p.Size)
	}
	return nil
}

func (p setup) values(r result) ([][]byte, error) {
	if r.Failure != "" {
		return nil, fmt.Errorf("rank 0 gave up: %s", r.Failure)
	}
	if len(r.Values) != p.Size {
		return nil, fmt.Errorf("rank 0 is in a job of %d ranks, not %d", len(r.Values), p.Size)
	}
	return r.Values, nil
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
	return fmt.Errorf("%s did not come within %s (%s)%s", strings.Join(names, ", "), p.timeout, session.Timeout.Name(), p.Advice)
}

func (p setup) rankZeroAbsent() error { return p.absent(func(rank int) bool { return rank != 0 }) }

// poll calls done at intervals that grow to longestPause, until it is true or fails, or ctx ends.
func poll(ctx context.Context, longestPause time.Duration, done func() (bool, error)) error {
	for pause := time.Millisecond; ; pause = min(pause*3/2, longestPause) {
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
