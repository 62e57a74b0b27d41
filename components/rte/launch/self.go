package launch

import (
	"context"
	"os"
)

// Self is [Run] for copies of this program, with its arguments, input and output.
func Self(ctx context.Context, ranks int) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	return Run(ctx, Job{Ranks: ranks, Program: program, Args: os.Args[1:], Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr})
}
