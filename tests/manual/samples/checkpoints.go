package samples

import (
	"context"
	"encoding/gob"
	"io"

	"github.com/mca/mca/components/job"
)

// Resume is the first sample of docs/checkpoints.md.
func Resume(ctx context.Context, j *job.Job, folder string) error {
	var state struct{ Step int }

	checkpoints, err := j.OpenCheckpoints(ctx, folder)
	if err != nil {
		return err
	}
	found, err := checkpoints.Restore(ctx, func(r io.Reader) error { return gob.NewDecoder(r).Decode(&state) })
	if err != nil {
		return err
	}
	if !found {
		state.Step = 1 // Set the state up, and send the first messages.
	}
	for state.Step < 100 {
		state.Step++ // Receive, compute and send.
		err := checkpoints.Save(ctx, func(w io.Writer) error { return gob.NewEncoder(w).Encode(state) })
		if err != nil {
			return err
		}
	}

	return nil
}
