// Pi is the README's parallel program.
package main

import (
	"context"
	"log"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/framework"
)

func main() {
	err := job.Run(context.Background(), 4, framework.Options{}, func(ctx context.Context, j *job.Job) error {
		sum := []float64{0}
		for i := j.Rank(); i < 1e8; i += j.Size() {
			sum[0] += float64(4-i%2*8) / float64(2*i+1)
		}
		err := job.AllReduce(ctx, j.Group, sum, sum, job.Sum)
		log.Println("rank", j.Rank(), "has", sum[0])
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
}
