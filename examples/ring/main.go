// Ring passes numbered messages of mixed sizes round the ranks of a job, and verifies each one.
// While it runs, add these lines to mca-params.toml and delete them again, to move its traffic
// to TCP and back:
//
//	[btl]
//	exclude = ["sm"]
//
// Start it with its own ranks, or under a launcher:
//
//	go run ./examples/ring -n 3 -for 30s
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

func main() {
	flags := flag.NewFlagSet("ring", flag.ExitOnError)
	ranks := flags.Int("n", 1, "number of ranks to start, if no launcher did")
	duration := flags.Duration("for", 2*time.Second, "how long to send")
	flags.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: ring [-n N] [-for DURATION] [--mca NAME VALUE]...")
		flags.PrintDefaults()
	}
	_ = flags.Parse(config.Standard{}.OtherArgs()) // it exits on an error
	if flags.NArg() > 0 || *ranks < 1 || *duration < 0 {
		fmt.Fprintln(os.Stderr, "ring takes only flags, with -n at least 1 and -for at least 0")
		flags.Usage()
		os.Exit(2)
	}
	err := job.Run(context.Background(), *ranks, framework.Options{Watch: true}, func(ctx context.Context, j *job.Job) error {
		return circulate(ctx, j, time.After(*duration), os.Stdout)
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, "ring:", err)
		os.Exit(1)
	}
}
