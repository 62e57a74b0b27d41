// Resume is the program of docs/checkpoints.md.
package main

import (
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"log"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/framework"
)

func main() {
	if err := job.Run(context.Background(), 2, framework.Options{}, tenSteps); err != nil {
		log.Fatal(err)
	}
}

func tenSteps(ctx context.Context, j *job.Job) error {
	var state struct{ Step int }
	checkpoints, err := j.OpenCheckpoints(ctx, "saved")
	if err != nil {
		return err
	}
	found, err := checkpoints.Restore(ctx, func(r io.Reader) error { return gob.NewDecoder(r).Decode(&state) })
	if err != nil {
		return err
	}
	if j.Rank() == 0 {
		fmt.Println("resumed:", found, "step:", state.Step)
	}
	for range 10 {
		state.Step++ // A real program receives, computes and sends here.
		err := checkpoints.Save(ctx, func(w io.Writer) error { return gob.NewEncoder(w).Encode(state) })
		if err != nil {
			return err
		}
	}
	return nil
}
