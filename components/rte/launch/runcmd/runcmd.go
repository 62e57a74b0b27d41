// Package runcmd is the command run, which starts the ranks of a parallel program on this host.
package runcmd

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/components/rte/launch"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli"
)

// New returns the command, to be added to the root on which commands is mounted. It does not block.
//
// The ranks check the settings, since only they know them all. The components serve to tell which
// inherited variables spell the same setting as a flag, and so must give way to it.
func New(commands *cli.Commands, components ...*framework.Component) *cobra.Command {
	var job launch.Job
	var grace time.Duration
	cmd := &cobra.Command{
		Use:   "run -n N PROGRAM [ARG]...",
		Short: "Start a program's ranks on this host",
		Long: "Start N copies of PROGRAM as the ranks of one job. They get the settings of --mca and --file,\n" +
			"and the signals that this command gets. Rank 0 reads its input, and their output comes by whole\n" +
			"lines. If ranks fail, the job ends with the status of the one that failed first.",
		Example: "  mca run -n 4 ./ring\n  mca run -n 2 --mca btl self,tcp ./pingpong 8,4096",

		DisableFlagsInUseLine: true,
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) == 0:
				return errors.New("want a program to run")
			case !cmd.Flags().Changed("ranks"):
				return errors.New("want -n N, the number of ranks, before the program")
			case job.Ranks < 1 || job.Ranks > launch.MaxRanks:
				return fmt.Errorf("want -n from 1 to %d, not %d", launch.MaxRanks, job.Ranks)
			case job.Timeout < 0:
				return fmt.Errorf("want a --timeout of 0 or more, not %s", job.Timeout)
			case grace < 0:
				return fmt.Errorf("want a --grace of 0 or more, not %s", grace)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			opts := commands.Options()
			declared, err := framework.Load(cmd.Context(), framework.Options{Params: opts.Params, Sources: []config.Source{{}}}, components...)
			if err != nil {
				return err
			}
			job.Env, err = environment(opts.Standard, declared.Snapshot)
			if err != nil {
				return err
			}
			opts.Params = append(slices.Clip(opts.Params), rte.Grace, rte.Profile)
			settings, err := framework.Load(cmd.Context(), opts, components...)
			if err != nil {
				return err
			}
			job.Configure(settings.Snapshot)
			if cmd.Flags().Changed("grace") {
				job.Grace = max(grace, time.Nanosecond) // zero would mean the default
			}
			job.Program, job.Args = args[0], args[1:]
			job.Stdin, job.Stdout, job.Stderr = os.Stdin, cmd.OutOrStdout(), cmd.ErrOrStderr()
			return launch.Run(cmd.Context(), job)
		},
	}
	cmd.Flags().VarP((*rankCount)(&job.Ranks), "ranks", "n", "start `N` ranks")
	cmd.Flags().BoolVar(&job.Unbound, "unbound", false, "let every rank use all the CPUs, instead of an even share")
	cmd.Flags().BoolVar(&job.TagOutput, "tag-output", false, "begin each line of output with its rank")
	cmd.Flags().BoolVar(&job.Profile, "profile", false, "at the end, print the time, number and bytes of each rank's calls")
	cmd.Flags().DurationVar(&grace, "grace", 0, "kill the ranks this long after SIGINT or SIGTERM (default: rte_base_grace)")
	cmd.Flags().DurationVar(&job.Timeout, "timeout", 0, "after this long, print what each rank waits for and stop the job (default: never)")
	cmd.Flags().SetInterspersed(false)
	return cmd
}

// A rankCount is the value of -n. It explains mpirun's -np, which arrives as -n with the value p.
type rankCount int

func (n *rankCount) String() string { return strconv.Itoa(int(*n)) }
func (n *rankCount) Type() string   { return "int" }

func (n *rankCount) Set(text string) error {
	if text == "p" {
		return errors.New("write -n in place of -np")
	}
	count, err := strconv.Atoi(text)
	if err != nil {
		return errors.New("want the number of ranks")
	}
	*n = rankCount(count)
	return nil
}
