// Histogram has every rank count samples into one histogram, whose bins are spread over the ranks'
// symmetric heaps, with remote atomic adds. Rank 0 draws it and checks it against a serial count.
//
// Start it with its own ranks, or under a launcher on any number of hosts:
//
//	go run ./examples/histogram -n 4 --mca memheap buddy
package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

func main() {
	flags := flag.NewFlagSet("histogram", flag.ExitOnError)
	ranks := flags.Int("n", 1, "number of ranks to start, if no launcher did")
	samples := flags.Int("samples", 4_000_000, "number of samples, for all ranks together")
	flags.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: histogram [-n N] [-samples S] [--mca NAME VALUE]...")
		flags.PrintDefaults()
	}
	_ = flags.Parse(config.Standard{}.OtherArgs()) // it exits on an error
	if flags.NArg() > 0 || *ranks < 1 || *samples < 1 {
		fmt.Fprintln(os.Stderr, "histogram takes only flags, with -n and -samples at least 1")
		flags.Usage()
		os.Exit(2)
	}
	err := job.Run(context.Background(), *ranks, framework.Options{}, func(ctx context.Context, j *job.Job) error {
		counts, err := count(ctx, j, *samples)
		if err != nil || j.Rank() != 0 {
			return err
		}
		if err := verify(counts, *samples); err != nil {
			return err
		}
		draw(os.Stdout, counts)
		fmt.Printf("ok allocator=%s\n", allocator(j))
		return nil
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, "histogram:", err)
		os.Exit(1)
	}
}

func allocator(j *job.Job) (name string) {
	for _, status := range j.Runtime().Components() {
		if status.Framework == "memheap" && status.State == framework.Selected {
			name = status.Component
		}
	}
	return name
}
