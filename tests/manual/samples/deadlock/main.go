// Deadlock is the program of docs/failures.md.
package main

import (
	"context"
	"log"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/framework"
)

func main() {
	if err := job.Run(context.Background(), 2, framework.Options{}, wrongTag); err != nil {
		log.Fatal(err)
	}
}

func wrongTag(ctx context.Context, j *job.Job) error {
	var err error
	if j.Rank() == 0 {
		_, err = j.Recv(ctx, 1, 5, make([]byte, 100))
	} else {
		err = j.Send(ctx, 0, 7, []byte("hello"))
	}
	if err != nil {
		return err
	}
	return j.Barrier(ctx)
}
