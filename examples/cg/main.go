// Cg is the kernel CG of the NAS Parallel Benchmarks. It estimates an eigenvalue, ζ, of a large sparse matrix
// by the inverse power method, and solves each of that method's linear systems by conjugate gradients.
// Each rank has a block of the rows. The result is checked against the published value.
//
// Start it with its own ranks, or under a launcher:
//
//	go run ./examples/cg -n 4 -class A
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"time"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

func main() {
	flags := flag.NewFlagSet("cg", flag.ExitOnError)
	ranks := flags.Int("n", 1, "number of ranks to start, if no launcher did")
	name := flags.String("class", "S", "size of the problem: S has 1,400 rows, and A 14,000")
	flags.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: cg [-n N] [-class S|A] [--mca NAME VALUE]...")
		flags.PrintDefaults()
	}
	_ = flags.Parse(config.Standard{}.OtherArgs()) // it exits on an error
	problem, known := classes[strings.ToUpper(*name)]
	if flags.NArg() > 0 || *ranks < 1 || !known {
		fmt.Fprintln(os.Stderr, "cg takes only flags, with -n at least 1 and the class S or A")
		flags.Usage()
		os.Exit(2)
	}
	err := job.Run(context.Background(), *ranks, framework.Options{}, func(ctx context.Context, j *job.Job) error {
		return run(ctx, j.Group, problem, os.Stdout)
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, "cg:", err)
		os.Exit(1)
	}
}

// tolerance is the relative error that the benchmark allows.
const tolerance = 1e-10

// run has rank 0 check and print the result. As in the benchmark, the time leaves out making the matrix.
func run(ctx context.Context, g *job.Group, problem class, out io.Writer) error {
	s := newSolver(g, problem)
	if err := g.Barrier(ctx); err != nil {
		return err
	}
	began := time.Now()
	result, err := s.eigenvalue(ctx)
	if err != nil || g.Rank() != 0 {
		return err
	}
	took := time.Since(began)
	if math.IsNaN(result.zeta) || math.Abs(result.zeta/problem.published-1) > tolerance {
		return fmt.Errorf("zeta is %.13f, but the published value is %.13f", result.zeta, problem.published)
	}
	_, err = fmt.Fprintf(out, "ok zeta=%.13f residual=%.1e rows=%d ranks=%d seconds=%.3f\n",
		result.zeta, result.residual, problem.order, g.Size(), took.Seconds())
	return err
}
