// Package agree lets the processes of a job, its ranks, reach the same result after a step that each
// took alone. If the step failed on one rank, all return an error, and none waits for a rank that stopped.
//
// Every rank must make the same calls in the same order. Each call blocks until all ranks have made it.
package agree

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// Ranks is a way to reach all ranks, such as a launcher, a running collective or a paused job.
type Ranks interface {
	// Rank returns this process's number, from 0.
	Rank() int
	// Exchange gives mine to every rank and returns what each gave, by rank.
	Exchange(ctx context.Context, mine []byte) ([][]byte, error)
}

// A Failure is an error of one rank that all ranks have learnt of.
type Failure struct {
	Rank int
	// Err is the original error only on that rank.
	Err error
}

// Error names the rank and its error.
func (f *Failure) Error() string { return fmt.Sprintf("on rank %d: %v", f.Rank, f.Err) }

// Unwrap returns Err.
func (f *Failure) Unwrap() error { return f.Err }

type difference struct{ error }

func (d difference) Unwrap() error { return d.error }

// Known marks an error that every rank has worked out alike, for [AllKnow].
func Known(err error) error { return difference{err} }

// AllKnow reports whether all ranks got err from the same call, and so can go on to the next.
// After any other error of this package, some ranks may still be waiting.
func AllKnow(err error) bool { return errors.As(err, new(*Failure)) || errors.As(err, new(difference)) }

// A sentError is an error as it travels.
type sentError struct {
	Text string
	// Sentinels has the texts of the sentinel errors that it wraps.
	Sentinels []string
}

func (e *sentError) Error() string        { return e.Text }
func (e *sentError) Is(target error) bool { return slices.Contains(e.Sentinels, target.Error()) }

// Gather returns every rank's value, which JSON must be able to carry. If any rank gives a failure,
// all get a *[Failure] instead: their own, or else that of the lowest rank. On the other ranks,
// [errors.Is] finds only the given sentinels in it.
func Gather[T any](ctx context.Context, ranks Ranks, mine T, failure error, sentinels ...error) ([]T, error) {
	type report struct {
		Value   T
		Failure *sentError `json:",omitempty"`
	}
	own := report{Value: mine}
	if failure != nil {
		own.Failure = &sentError{Text: failure.Error()}
	}
	for _, sentinel := range sentinels {
		if errors.Is(failure, sentinel) {
			own.Failure.Sentinels = append(own.Failure.Sentinels, sentinel.Error())
		}
	}
	encoded, err := json.Marshal(own)
	if err != nil {
		return nil, err
	}
	all, err := ranks.Exchange(ctx, encoded)
	if err != nil {
		return nil, err
	}
	if failure != nil {
		return nil, &Failure{ranks.Rank(), failure}
	}
	values := make([]T, len(all))
	for rank, data := range all {
		var theirs report
		if err := json.Unmarshal(data, &theirs); err != nil {
			return nil, fmt.Errorf("rank %d is out of step, or runs another program: %w", rank, err)
		}
		if theirs.Failure != nil {
			return nil, &Failure{rank, theirs.Failure}
		}
		values[rank] = theirs.Value
	}
	return values, nil
}

// Succeeded is [Gather] without a value.
func Succeeded(ctx context.Context, ranks Ranks, failure error, sentinels ...error) error {
	_, err := Gather(ctx, ranks, struct{}{}, failure, sentinels...)
	return err
}

// Same takes the result of [Gather]. If a rank's value is not rank 0's, it returns the error that
// describe makes for the lowest such rank.
func Same[T comparable](values []T, describe func(first T, rank int, other T) error) error {
	for rank, value := range values {
		if value != values[0] {
			return difference{describe(values[0], rank, value)}
		}
	}
	return nil
}
