package checkpoint

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mca/mca/components/crcp"
)

// A rankError is a failure of one rank that all have heard of, so that they are still in step.
type rankError struct {
	rank int
	err  error
}

func (e rankError) Error() string { return fmt.Sprintf("on rank %d: %v", e.rank, e.err) }
func (e rankError) Unwrap() error { return e.err }

// share gives every rank each one's value, or a rankError if any failed: its own, or else the lowest rank's.
func share[T any](ctx context.Context, q crcp.Quiet, rank int, mine T, failure error) ([]T, error) {
	type report struct {
		Value  T
		Failed bool
		Why    string
	}
	told := report{Value: mine}
	if failure != nil {
		told.Failed, told.Why = true, failure.Error()
	}
	encoded, err := json.Marshal(told)
	if err != nil {
		return nil, err
	}
	all, err := q.Exchange(ctx, encoded)
	if err != nil {
		return nil, err
	}
	if failure != nil {
		return nil, rankError{rank, failure}
	}
	values := make([]T, len(all))
	for from, data := range all {
		var heard report
		if err := json.Unmarshal(data, &heard); err != nil {
			return nil, fmt.Errorf("rank %d is out of step: %w", from, err)
		}
		if heard.Failed {
			return nil, rankError{from, errors.New(heard.Why)}
		}
		values[from] = heard.Value
	}
	return values, nil
}

// agree is share without a value.
func agree(ctx context.Context, q crcp.Quiet, rank int, failure error) error {
	_, err := share(ctx, q, rank, struct{}{}, failure)
	return err
}

// lead runs step on rank 0, and gives every rank its result. Unexported fields stay on rank 0.
func lead[T any](ctx context.Context, q crcp.Quiet, rank int, step func() (T, error)) (result T, err error) {
	if rank == 0 {
		result, err = step()
	}
	all, err := share(ctx, q, rank, result, err)
	if err != nil || rank == 0 {
		return result, err
	}
	return all[0], nil
}
