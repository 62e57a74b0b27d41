// Compare times examples/pingpong beside the same ping-pong over Open MPI 4.1, in interleaved runs
// on this host, and prints the median ratios as a table. Run it in a checkout, on an idle machine:
//
//	go run ./tests/compare
//
// It needs Debian's openmpi-bin and libopenmpi-dev.
package main

import (
	_ "embed"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

//go:embed peer/pingpong.c
var peerSource string

var (
	sizes      = flag.String("sizes", "8,4096,65536,1048576,16777216", "message sizes in bytes")
	runs       = flag.Int("runs", 5, "runs of each program")
	transports = flag.String("transports", "sm,tcp", "transports to compare")
)

func main() {
	log.SetFlags(0)
	if flag.Parse(); *runs < 1 {
		log.Fatal("-runs must be at least 1")
	}
	if err := compare(); err != nil {
		log.Fatal(err)
	}
}

func compare() error {
	folder, err := os.MkdirTemp("", "compare")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	ours, peer := filepath.Join(folder, "ours"), filepath.Join(folder, "peer")
	compile := exec.Command("mpicc.openmpi", "-O2", "-o", peer, "-x", "c", "-")
	compile.Stdin = strings.NewReader(peerSource)
	for _, build := range []*exec.Cmd{compile, exec.Command("go", "build", "-o", ours, "github.com/mca/mca/examples/pingpong")} {
		if _, err := output(build); err != nil {
			return err
		}
	}
	fmt.Println("| Transport | Bytes | Ours, µs | Open MPI, µs | Ratio |\n|---|---|---|---|---|")
	for transport := range strings.SplitSeq(*transports, ",") {
		programs := [2][]string{
			{ours, "--mca", "btl", "self," + transport, *sizes},
			{
				"mpirun.openmpi", "-n", "2", "--allow-run-as-root", "--bind-to", "core", "--mca", "pml", "ob1",
				"--mca", "btl", "self," + strings.Replace(transport, "sm", "vader", 1),
				"--mca", "btl_tcp_if_include", "lo", "--mca", "oob_tcp_if_include", "lo", peer, *sizes,
			},
		}
		if err := tabulate(transport, programs, folder); err != nil {
			return err
		}
	}
	return nil
}

func tabulate(transport string, programs [2][]string, folder string) error {
	var times [2]map[string][]float64
	for i := range times {
		times[i] = map[string][]float64{}
	}
	for run := range 2 * *runs {
		command := exec.Command(programs[run%2][0], programs[run%2][1:]...)
		command.Dir = folder // away from any settings file
		if err := collect(command, times[run%2]); err != nil {
			return err
		}
	}
	for size := range strings.SplitSeq(*sizes, ",") {
		ours, theirs := times[0][size], times[1][size]
		if len(ours) != *runs || len(theirs) != *runs {
			return fmt.Errorf("size %s was not timed once in each run", size)
		}
		ratios := make([]float64, *runs)
		for run := range ratios {
			ratios[run] = ours[run] / theirs[run]
		}
		fmt.Printf("| %s | %s | %.3f | %.3f | %.2f |\n", transport, size, median(ours), median(theirs), median(ratios))
	}
	return nil
}

// collect runs a ping-pong and appends its one-way times, by size.
func collect(command *exec.Cmd, times map[string][]float64) error {
	text, err := output(command)
	if err != nil {
		return err
	}
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		if len(fields) != 3 {
			return fmt.Errorf("%s printed %q", command, line)
		}
		microseconds, err := strconv.ParseFloat(fields[1], 64)
		if err != nil {
			return err
		}
		times[fields[0]] = append(times[fields[0]], microseconds)
	}
	return nil
}

func output(command *exec.Cmd) (string, error) {
	command.Stderr = os.Stderr
	text, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", command, err)
	}
	return string(text), nil
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
