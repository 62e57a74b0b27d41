// Greet is the program of docs/parallel.md.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/framework"
)

func main() {
	if err := job.Run(context.Background(), 3, framework.Options{}, greet); err != nil {
		log.Fatal(err)
	}
}

// greet runs in each of the three processes.
func greet(ctx context.Context, j *job.Job) error {
	const tag = 0
	if j.Rank() != 0 {
		return j.Send(ctx, 0, tag, fmt.Appendf(nil, "hello from rank %d", j.Rank()))
	}
	buf := make([]byte, 100)
	for from := 1; from < j.Size(); from++ {
		status, err := j.Recv(ctx, from, tag, buf)
		if err != nil {
			return err
		}
		fmt.Println(string(buf[:status.Size]))
	}
	return nil
}
