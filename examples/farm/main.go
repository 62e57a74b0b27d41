// Farm counts primes with workers that may be killed at any time. Rank 0 hands out the tasks, and prints
// each one's result exactly once. It gives the task of a lost worker to another.
//
// Have two workers kill themselves, or kill some yourself by the process IDs that they print:
//
//	go run ./examples/farm -n 4 -kill 2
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
	flags := flag.NewFlagSet("farm", flag.ExitOnError)
	ranks := flags.Int("n", 1, "number of ranks to start, if no launcher did")
	tasks := flags.Int("tasks", 20, "number of tasks")
	taskSize := flags.Int64("size", 100_000, "how many numbers each task tests")
	victims := flags.Int("kill", 0, "number of workers that kill themselves in their first task")
	flags.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: farm [-n N] [-tasks T] [-size S] [-kill K] [--mca NAME VALUE]...")
		flags.PrintDefaults()
	}
	_ = flags.Parse(config.Standard{}.OtherArgs()) // it exits on an error
	if flags.NArg() > 0 || *ranks < 1 || *tasks < 1 || *taskSize < 1 || *victims < 0 {
		fmt.Fprintln(os.Stderr, "farm takes only flags, with -n, -tasks and -size at least 1, and -kill at least 0")
		flags.Usage()
		os.Exit(2)
	}
	opts := framework.Options{Defaults: map[string]string{"rte_base_survive": "true"}}
	err := job.Run(context.Background(), *ranks, opts, func(ctx context.Context, j *job.Job) error {
		if j.Rank() == managerRank {
			return newManager(j, *tasks, *taskSize, os.Stdout).run(ctx)
		}
		fmt.Fprintf(os.Stderr, "worker %d is process %d\n", j.Rank(), os.Getpid())
		return work(ctx, j, *taskSize, j.Rank() <= *victims)
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, "farm:", err)
		os.Exit(1)
	}
}
