// Compare times the message patterns of parallel programs beside the same patterns over Open MPI 4.1,
// in interleaved runs on this host, and prints a table. Run it in a checkout, on an idle machine:
//
//	go run ./tests/compare
//	go run ./tests/compare -cases sm:8 -only 'barrier|allreduce:8$' -runs 1
//	go run ./tests/compare -pingpong
//
// It needs Debian's openmpi-bin and libopenmpi-dev.
package main

import (
	"embed"
	"errors"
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

//go:embed peer
var peerSources embed.FS

var (
	cases    = flag.String("cases", "sm:2,tcp:2,sm:8,tcp:4", "the jobs to time, each as TRANSPORT:RANKS")
	only     = flag.String("only", "", "time only the rows whose PATTERN:BYTES matches this regular expression")
	runs     = flag.Int("runs", 5, "runs of each program")
	cpus     = flag.String("cpus", "0,1", "the two CPUs that a job of more than two ranks shares")
	pingPong = flag.Bool("pingpong", false, "time examples/pingpong instead, one way and up to 16 MiB, in the cases of two ranks")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if *runs < 1 {
		log.Fatal("-runs must be at least 1")
	}
	if err := compare(); err != nil {
		log.Fatal(err)
	}
}

// A benchmark is a Go program and its peer in C. For each row, both print a line that begins with
// the row's name and a time in microseconds.
type benchmark struct {
	goPackage, peerSource string
	rows                  []string
}

func chosenBenchmark() benchmark {
	if *pingPong {
		return benchmark{"examples/pingpong", "peer/pingpong.c", []string{"8", "4096", "65536", "1048576", "16777216"}}
	}
	rows := []string{"barrier:0"}
	for _, pattern := range []string{"pingpong", "stream", "halo", "broadcast", "allreduce", "allgather", "alltoall"} {
		for _, size := range []int{8, 4 << 10, 64 << 10, 1 << 20} {
			if pattern != "stream" || size <= 64<<10 {
				rows = append(rows, fmt.Sprintf("%s:%d", pattern, size))
			}
		}
	}
	return benchmark{"tests/compare/patterns", "peer/patterns.c", rows}
}

func compare() error {
	wanted, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	b := chosenBenchmark()
	b.rows = slices.DeleteFunc(b.rows, func(row string) bool { return !wanted.MatchString(row) })
	if len(b.rows) == 0 {
		return errors.New("-only matches no row")
	}
	folder, err := os.MkdirTemp("", "compare")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	if err := b.build(folder); err != nil {
		return err
	}
	var columns []column
	for name := range strings.SplitSeq(*cases, ",") {
		transport, number, _ := strings.Cut(name, ":")
		ranks, err := strconv.Atoi(number)
		if err != nil {
			return fmt.Errorf("the case %q is not TRANSPORT:RANKS", name)
		}
		if *pingPong && ranks != 2 {
			continue
		}
		cells, err := b.measure(folder, transport, ranks)
		if err != nil {
			return err
		}
		columns = append(columns, column{fmt.Sprintf("%s, %d ranks", transport, ranks), cells})
	}
	printTable(b.rows, columns)
	return nil
}

// build leaves the programs "ours" and "peer" in folder.
func (b benchmark) build(folder string) error {
	source, err := peerSources.Open(b.peerSource)
	if err != nil {
		return err
	}
	defer source.Close()
	compile := exec.Command("mpicc.openmpi", "-O2", "-o", filepath.Join(folder, "peer"), "-x", "c", "-")
	compile.Stdin = source
	if _, err := output(compile); err != nil {
		return err
	}
	_, err = output(exec.Command("go", "build", "-o", filepath.Join(folder, "ours"), "github.com/mca/mca/"+b.goPackage))
	return err
}

func (b benchmark) commands(transport string, ranks int) (ours, peer []string) {
	ours = []string{"./ours", "--mca", "btl", "self," + transport}
	peer = []string{
		"mpirun.openmpi", "-n", strconv.Itoa(ranks), "--allow-run-as-root", "--mca", "pml", "ob1",
		"--mca", "btl", "self," + strings.Replace(transport, "sm", "vader", 1),
		"--mca", "btl_tcp_if_include", "lo", "--mca", "oob_tcp_if_include", "lo",
	}
	if ranks == 2 {
		peer = append(peer, "--bind-to", "core", "./peer")
	} else {
		// Open MPI yields by itself only if the whole host has too few cores.
		peer = append(peer, "--oversubscribe", "--bind-to", "none", "--mca", "mpi_yield_when_idle", "1", "./peer")
		confine := []string{"taskset", "--cpu-list", *cpus}
		ours, peer = slices.Concat(confine, ours), slices.Concat(confine, peer)
	}
	if *pingPong {
		sizes := strings.Join(b.rows, ",")
		return append(ours, sizes), append(peer, sizes)
	}
	return slices.Concat(ours, []string{strconv.Itoa(ranks)}, b.rows), slices.Concat(peer, b.rows)
}

// measure returns a cell for each row.
func (b benchmark) measure(folder, transport string, ranks int) ([]cell, error) {
	ourCommand, peerCommand := b.commands(transport, ranks)
	cells := make([]cell, len(b.rows))
	for range *runs {
		ours, err := b.run(folder, ourCommand)
		if err != nil {
			return nil, err
		}
		theirs, err := b.run(folder, peerCommand)
		if err != nil {
			return nil, err
		}
		for row := range cells {
			cells[row].add(ours[row], theirs[row])
		}
	}
	return cells, nil
}

// run returns a time for each row.
func (b benchmark) run(folder string, args []string) ([]float64, error) {
	command := exec.Command(args[0], args[1:]...)
	command.Dir = folder // away from any settings file
	text, err := output(command)
	if err != nil {
		return nil, err
	}
	lines := strings.SplitAfter(text, "\n")
	times := make([]float64, len(b.rows))
	for i, row := range b.rows {
		if _, err := fmt.Sscanf(lines[i], row+" %f", &times[i]); err != nil {
			return nil, fmt.Errorf("%s printed %q for %s", command, lines[i], row)
		}
	}
	return times, nil
}

func output(command *exec.Cmd) (string, error) {
	command.Stderr = os.Stderr
	text, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", command, err)
	}
	return string(text), nil
}
