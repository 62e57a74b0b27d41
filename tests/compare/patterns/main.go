// Patterns times the message patterns of parallel programs, for tests/compare. For each pattern and
// size it prints the two, and the microseconds that one step takes on the slowest rank.
//
//	go run ./tests/compare/patterns RANKS PATTERN:BYTES...
//
// With PATTERNS_PROFILE=FILE, each rank writes a CPU profile to FILE.RANK.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"runtime/pprof"
	"strconv"
	"strings"
	"time"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

func main() {
	log.SetFlags(0)
	args := config.Standard{}.OtherArgs()
	if len(args) < 2 {
		log.Fatal("usage: patterns [--mca NAME VALUE]... RANKS PATTERN:BYTES...")
	}
	ranks, err := strconv.Atoi(args[0])
	if err != nil || ranks < 2 {
		log.Fatalf("%q is not a number of ranks from 2 up", args[0])
	}
	err = job.Run(context.Background(), ranks, framework.Options{}, func(ctx context.Context, j *job.Job) error {
		if path := os.Getenv("PATTERNS_PROFILE"); path != "" {
			return profile(fmt.Sprintf("%s.%d", path, j.Rank()), func() error { return measureAll(ctx, j.Group, args[1:]) })
		}
		return measureAll(ctx, j.Group, args[1:])
	})
	if err != nil {
		log.Fatal(err)
	}
}

func profile(path string, work func() error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		return errors.Join(err, file.Close())
	}
	err = work()
	pprof.StopCPUProfile()
	return errors.Join(err, file.Close())
}

func measureAll(ctx context.Context, g *job.Group, rows []string) error {
	r := newRank(g)
	for _, row := range rows {
		name, number, _ := strings.Cut(row, ":")
		size, err := strconv.Atoi(number)
		if err != nil || size < 0 || size > largest || name == "stream" && size > largestStreamed || patterns[name] == nil {
			return fmt.Errorf("cannot time %q", row)
		}
		seconds, err := measure(ctx, r, patterns[name], size)
		if err != nil {
			return fmt.Errorf("%s: %w", row, err)
		}
		if g.Rank() == 0 {
			fmt.Printf("%s %.4f\n", row, seconds*1e6)
		}
	}
	return nil
}

// A series counts once it is this long. The shorter ones before it warm up.
const (
	leastSteps   = 16
	leastSeconds = 0.03
)

// measure returns the seconds that a step takes.
func measure(ctx context.Context, r *rank, step pattern, size int) (float64, error) {
	for steps := 1; ; steps *= 2 {
		if err := r.Barrier(ctx); err != nil {
			return 0, err
		}
		began := time.Now()
		for range steps {
			if err := step(r, ctx, size); err != nil {
				return 0, err
			}
		}
		slowest := []float64{time.Since(began).Seconds()}
		if err := job.AllReduce(ctx, r.Group, slowest, slowest, job.Max); err != nil {
			return 0, err
		}
		if steps >= leastSteps && slowest[0] >= leastSeconds {
			return slowest[0] / float64(steps), nil
		}
	}
}
