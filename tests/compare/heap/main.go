// Heap runs the benchmarks of tests/heap beside the same ones over Open MPI 4.1's OpenSHMEM, in
// interleaved runs on this host, and prints the medians as a table. Run it in a checkout, on an idle machine:
//
//	go run ./tests/compare/heap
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
	"regexp"
	"slices"
	"strconv"
	"strings"
)

//go:embed peer/heap.c
var peerSource string

var runs = flag.Int("runs", 5, "runs of each program")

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
	compile := exec.Command("oshcc", "-O2", "-o", peer, "-x", "c", "-")
	compile.Stdin = strings.NewReader(peerSource)
	for _, build := range []*exec.Cmd{compile, exec.Command("go", "test", "-c", "-o", ours, "github.com/mca/mca/tests/heap")} {
		if out, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", build, err, out)
		}
	}
	programs := [2][]string{
		{ours, "-test.run=^$", "-test.bench=^Benchmark(Put|Add)$", "-test.benchtime=201x"},
		{
			"oshrun", "-n", "2", "--allow-run-as-root", "--bind-to", "core", "-x", "UCX_TLS=sm,self",
			"--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo", peer,
		},
	}
	results := [2]map[string]series{{}, {}}
	for run := range 2 * *runs {
		command := exec.Command(programs[run%2][0], programs[run%2][1:]...)
		command.Dir = folder // a crash may leave a core
		if err := collect(command, results[run%2]); err != nil {
			return err
		}
	}
	fmt.Println("| Work | Ours, ns | Over plain Go | OpenSHMEM, ns | Over plain C | Ours over OpenSHMEM |\n|---|---|---|---|---|---|")
	for _, name := range []string{"Put", "Add"} {
		us, them := results[0][name], results[1][name]
		if len(us.remote) != *runs || len(them.remote) != *runs {
			return fmt.Errorf("%s was not timed once in each run", name)
		}
		fmt.Printf("| %s | %.1f | %.2f | %.1f | %.2f | %.2f |\n", name, median(us.remote), medianRatio(us.remote, us.plain),
			median(them.remote), medianRatio(them.remote, them.plain), medianRatio(us.remote, them.remote))
	}
	return nil
}

// A series has one benchmark's times in each run.
type series struct{ remote, plain []float64 }

var resultLine = regexp.MustCompile(`(?m)^Benchmark([A-Za-z]+).*?(\d+\.?\d*) ns/op\s+(\d+\.?\d*) plain-ns/op`)

func collect(command *exec.Cmd, results map[string]series) error {
	// The verdict counts and the status does not, since Open MPI crashes as it ends.
	out, err := command.CombinedOutput()
	if !slices.Contains(strings.Split(string(out), "\n"), "PASS") {
		return fmt.Errorf("%s did not pass: %w\n%s", command, err, out)
	}
	for _, match := range resultLine.FindAllStringSubmatch(string(out), -1) {
		remote, _ := strconv.ParseFloat(match[2], 64) // the pattern admits only numbers
		plain, _ := strconv.ParseFloat(match[3], 64)
		s := results[match[1]]
		results[match[1]] = series{append(s.remote, remote), append(s.plain, plain)}
	}
	return nil
}

func medianRatio(a, b []float64) float64 {
	ratios := make([]float64, len(a))
	for run := range ratios {
		ratios[run] = a[run] / b[run]
	}
	return median(ratios)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
