package job

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// A refusal is a failure that every rank has heard of, so that the group is still in step.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// collective is that of the job's group, for steps that may end in a refusal.
func (h *symmetricHeap) collective(ctx context.Context, c call, wrong error, steps func() error) error {
	if h.left.Load() {
		return fmt.Errorf("%s: %w", callNames[c.kind], errHeapLeft)
	}
	var refused error
	err := h.group.collective(ctx, c, wrong, func() error {
		err := steps()
		if _, ok := errors.AsType[refusal](err); ok {
			refused, err = fmt.Errorf("%s: %w", callNames[c.kind], err), nil
		}
		return err
	})
	if err != nil {
		return err
	}
	return refused
}

// A vote is one rank's number.
type vote struct{ rank, value int }

// extremes finds the least and the most of the ranks' values. It is also a barrier.
func (h *symmetricHeap) extremes(ctx context.Context, value int) (least, most vote, err error) {
	low, high, err := h.group.disseminate(ctx, ballot{sizeField: int64(value), rankField: int64(h.group.rank)})
	return vote{int(low[rankField]), int(low[sizeField])}, vote{int(high[rankField]), int(high[sizeField])}, err
}

// same refuses the call unless every rank gave this argument.
func (h *symmetricHeap) same(ctx context.Context, argument string, value int) error {
	least, most, err := h.extremes(ctx, value)
	if err != nil || least.value == most.value {
		return err
	}
	return refusal{fmt.Errorf("%w: rank %d gave %s %d, and rank %d %s %d",
		ErrMismatch, least.rank, argument, least.value, most.rank, argument, most.value)}
}

// failed takes the place of an offset.
const failed = -1

// concur ends a step that each rank took on its own. It refuses the call unless all of them
// succeeded, with the same offset.
func (h *symmetricHeap) concur(ctx context.Context, offset int, failure error) error {
	if failure != nil {
		offset = failed
	}
	least, most, err := h.extremes(ctx, offset)
	switch {
	case err != nil:
		return err
	case least.value == failed:
		return h.spreadFailure(ctx, least.rank, failure)
	case least.value != most.value:
		return refusal{fmt.Errorf("%w: rank %d found room at offset %d, and rank %d at %d; their heaps were used differently through package memheap",
			ErrMismatch, least.rank, least.value, most.rank, most.value)}
	}
	return nil
}

// A rankFailure is an error as it travels. It keeps the causes that a program may branch on, or
// the ranks would part ways.
type rankFailure struct {
	Text                 string
	NoSpace, Unreachable bool
}

func (f rankFailure) Error() string { return f.Text }

func (f rankFailure) Is(target error) bool {
	return f.NoSpace && target == ErrNoSpace || f.Unreachable && target == ErrUnreachable
}

// spreadFailure returns this rank's own failure, or else that of the culprit.
func (h *symmetricHeap) spreadFailure(ctx context.Context, culprit int, own error) error {
	var mine rankFailure
	if own != nil {
		mine = rankFailure{own.Error(), errors.Is(own, ErrNoSpace), errors.Is(own, ErrUnreachable)}
	}
	all, err := gatherValues(ctx, h.group, mine)
	switch {
	case err != nil:
		return err
	case own != nil:
		return refusal{own}
	}
	return refusal{fmt.Errorf("rank %d failed: %w", culprit, all[culprit])}
}

// gatherValues is AllGather, inside a collective, for a value that JSON can carry.
func gatherValues[T any](ctx context.Context, g *Group, mine T) ([]T, error) {
	encoded, err := json.Marshal(mine)
	if err != nil {
		return nil, err
	}
	sizes := make([]int64, g.Size())
	sizes[g.rank] = int64(len(encoded))
	if err := g.ringAllGather(ctx, func(rank int) []byte { return Bytes(sizes[rank:][:1]) }); err != nil {
		return nil, err
	}
	blocks := make([][]byte, g.Size())
	for rank, size := range sizes {
		blocks[rank] = make([]byte, size)
	}
	blocks[g.rank] = encoded
	if err := g.ringAllGather(ctx, func(rank int) []byte { return blocks[rank] }); err != nil {
		return nil, err
	}
	values := make([]T, g.Size())
	for rank, block := range blocks {
		if err := json.Unmarshal(block, &values[rank]); err != nil {
			return nil, fmt.Errorf("rank %d is out of step: %w", rank, err)
		}
	}
	return values, nil
}
