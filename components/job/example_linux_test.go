package job_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// defaults reads no file and no variable. A program usually gives framework.Options{}.
var defaults = framework.Options{Sources: []config.Source{config.Env("OMPI_MCA_", []string{})}}

func ExampleRunInProcess() {
	err := job.RunInProcess(context.Background(), 2, defaults, func(ctx context.Context, j *job.Job) error {
		const tag = 7
		if j.Rank() == 1 {
			return j.Send(ctx, 0, tag, job.Bytes([]float64{1.5, 2.5}))
		}
		values := make([]float64, 2)
		status, err := j.Recv(ctx, job.AnySource, tag, job.Bytes(values))
		fmt.Println(values, "from rank", status.Source)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: [1.5 2.5] from rank 1
}

func ExampleAllReduce() {
	err := job.RunInProcess(context.Background(), 4, defaults, func(ctx context.Context, j *job.Job) error {
		sums := []int{1, j.Rank()}
		err := job.AllReduce(ctx, j.Group, sums, sums, job.Sum)
		if j.Rank() == 0 {
			fmt.Println(sums)
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: [4 6]
}

func ExampleGroup_Split() {
	err := job.RunInProcess(context.Background(), 6, defaults, func(ctx context.Context, j *job.Job) error {
		column, err := j.Split(ctx, j.Rank()%2, 0)
		if err != nil {
			return err
		}
		members := make([]int, column.Size())
		err = column.Gather(ctx, 0, job.Bytes([]int{j.Rank()}), job.Bytes(members))
		if column.Rank() == 0 {
			fmt.Println(members)
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// [0 2 4]
	// [1 3 5]
}

// A claim gives the size of a message before a buffer is chosen.
func ExampleGroup_Claim() {
	err := job.RunInProcess(context.Background(), 2, defaults, func(ctx context.Context, j *job.Job) error {
		if j.Rank() == 1 {
			return j.Send(ctx, 0, 0, []byte("of any length"))
		}
		message, err := j.Claim(ctx, job.AnySource, job.AnyTag)
		if err != nil {
			return err
		}
		text := make([]byte, message.Status().Size)
		_, err = message.Recv(ctx, text)
		fmt.Printf("%s\n", text)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: of any length
}
