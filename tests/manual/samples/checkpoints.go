package samples

import (
	"context"
	"encoding/gob"
	"errors"
	"io"

	"github.com/mca/mca/components/job"
)

// CountUntilStopped holds the samples of Stopping and ReadCheckpoint in docs/checkpoints.md.
func CountUntilStopped(ctx context.Context, j *job.Job) error {
	var total int
	_, err := j.ReadCheckpoint(ctx, "saved", func(old job.Saved) error {
		for rank := j.Rank(); rank < old.Size(); rank += j.Size() {
			r, err := old.Open(rank)
			if err != nil {
				return err
			}
			var count int
			if err := errors.Join(gob.NewDecoder(r).Decode(&count), r.Close()); err != nil {
				return err
			}
			total += count
		}
		return nil
	})
	if err != nil {
		return err
	}
	checkpoints, err := j.OpenCheckpoints(ctx, "saved")
	if err != nil {
		return err
	}
	write := func(w io.Writer) error { return gob.NewEncoder(w).Encode(total) }
	for ; ; total++ {
		stop, err := j.Stopping(ctx)
		if err != nil {
			return err
		}
		if stop {
			return checkpoints.Save(context.WithoutCancel(ctx), write)
		}
	}
}
