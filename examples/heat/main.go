// Heat warms a square plate from one edge and a spot, with each rank computing a strip of it.
// Kill it at any moment and start it again, on any number of ranks: it resumes, and ends with the same checksum.
//
//	go run ./examples/heat -n 3 -checkpoint /tmp/heat -png heat.png
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"

	"golang.org/x/term"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/components/rte/launch"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// terminalVariable tells the ranks, whose output is a pipe to the process that started them, where it ends up.
const terminalVariable = "HEAT_TERMINAL"

func main() {
	o := options{report: os.Stdout}
	flags := flag.NewFlagSet("heat", flag.ExitOnError)
	ranks := flags.Int("n", 1, "number of ranks to start, if no launcher did")
	flags.Int64Var(&o.steps, "steps", 20000, "number of time steps")
	flags.Func("checkpoint", "`folder` to save checkpoints in, and to resume from", func(folder string) error {
		o.folder = folder
		if folder == "" {
			return errors.New("the folder has no name") // as from a shell's variable that is not set
		}
		return nil
	})
	flags.Int64Var(&o.every, "every", 1000, "steps from one checkpoint to the next")
	flags.StringVar(&o.picture, "png", "", "`file` to write a picture of the result to")
	flags.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: heat [-n N] [-steps S] [-checkpoint DIR] [-every K] [-png FILE] [--mca NAME VALUE]...")
		flags.PrintDefaults()
	}
	_ = flags.Parse(config.Standard{}.OtherArgs()) // it exits on an error
	if flags.NArg() > 0 || *ranks < 1 || *ranks > side || o.steps < 0 || o.every < 1 {
		fmt.Fprintf(os.Stderr, "heat takes only flags, with -n from 1 to %d, -steps at least 0 and -every at least 1\n", side)
		flags.Usage()
		os.Exit(2)
	}
	// Open MPI gives each rank a terminal, wherever the output goes.
	if !launch.Launched() && term.IsTerminal(int(os.Stdout.Fd())) {
		os.Setenv(terminalVariable, "1")
	}
	o.showProgress = os.Getenv(terminalVariable) != ""

	var opts framework.Options
	if o.folder != "" {
		opts.Standard.Args = append([]string{"--mca", "crcp", "bkmrk"}, os.Args[1:]...)
	}
	if err := job.Run(context.Background(), *ranks, opts, o.solve); err != nil {
		fmt.Fprintln(os.Stderr, "heat:", err)
		os.Exit(1)
	}
}
