// Counter is the program of docs/memory.md.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/framework"
)

func main() {
	if err := job.Run(context.Background(), 4, framework.Options{}, count); err != nil {
		log.Fatal(err)
	}
}

func count(ctx context.Context, j *job.Job) error {
	counters, err := job.Alloc[int64](ctx, j, 10) // every rank gets 10 zeros
	if err != nil {
		return err
	}
	if _, err := job.Add(counters, 0, 7, 1); err != nil { // add 1 to element 7 of rank 0
		return err
	}
	if err := j.Barrier(ctx); err != nil { // wait until all ranks have added
		return err
	}
	mine, err := counters.Local()
	if err != nil {
		return err
	}
	if j.Rank() == 0 {
		fmt.Println(mine)
	}
	return counters.Free(ctx)
}
