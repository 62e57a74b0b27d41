// Pingpong times blocking messages between two ranks, and starts them if no launcher did.
// For each size it prints the bytes, the one-way time in microseconds, and millions of bytes a second.
//
//	go run ./examples/pingpong 8,4096,1048576
//	go run ./examples/pingpong --mca btl self,tcp 8,4096,1048576
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

func main() {
	sizes, err := parseSizes(config.Standard{}.OtherArgs())
	if err != nil {
		fmt.Fprintf(os.Stderr, "pingpong: %v\nusage: pingpong [--mca NAME VALUE]... SIZE,SIZE,...\n", err)
		os.Exit(2)
	}
	err = job.Run(context.Background(), 2, framework.Options{}, func(ctx context.Context, j *job.Job) error {
		return measure(ctx, j.Group, sizes, os.Stdout)
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, "pingpong:", err)
		os.Exit(1)
	}
}

const largest = 1 << 30

func parseSizes(args []string) ([]int, error) {
	if len(args) != 1 {
		return nil, errors.New("give one list of sizes")
	}
	var sizes []int
	for field := range strings.SplitSeq(args[0], ",") {
		size, err := strconv.Atoi(strings.TrimSpace(field))
		if err != nil || size < 0 || size > largest {
			return nil, fmt.Errorf("%q is not a number of bytes from 0 to %d", field, largest)
		}
		sizes = append(sizes, size)
	}
	return sizes, nil
}
