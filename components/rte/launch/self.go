package launch

import (
	"context"
	"os"
	"time"

	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/config"
)

// Self is [Run] for copies of this program, with its arguments, input and output. The settings are as for [Job.Configure].
func Self(ctx context.Context, ranks int, settings *config.Snapshot) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	job := Job{Ranks: ranks, Program: program, Args: os.Args[1:], Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	job.Configure(settings)
	return Run(ctx, job)
}

// Configure applies [rte.Grace] and [rte.Profile], which the settings must declare. It does not block.
func (job *Job) Configure(settings *config.Snapshot) {
	job.Grace = max(rte.Grace.Get(settings), time.Nanosecond) // zero would mean the default
	job.Profile = job.Profile || rte.Profile.Get(settings)
}
