// Package parallel_test tests messaging between real processes. A test's ranks are copies of the
// test binary that run the same test, up to its call of start, where they run the body instead.
package parallel_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/components/rte/launch"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/tests/need"
)

const (
	// hang is how long anything may take before it counts as stuck.
	hang = 90 * time.Second
	// settingsFile lies in the job's working folder, and is the only one that its ranks read.
	settingsFile = "mca-params.toml"
)

var (
	self, _ = os.Executable()
	isRank  = os.Getenv("BE_RANK") != ""
)

func TestMain(m *testing.M) {
	if len(os.Args) == 5 && os.Args[1] == "fail" {
		ranks, _ := strconv.Atoi(os.Args[2])
		culprit, _ := strconv.Atoi(os.Args[4])
		failingProgram(ranks, os.Args[3], culprit)
		return
	}
	if len(os.Args) < 4 || os.Args[1] != "launch" {
		m.Run()
		return
	}
	ranks, _ := strconv.Atoi(os.Args[2])
	err := launch.Run(context.Background(), launch.Job{Ranks: ranks, Program: os.Args[3], Args: os.Args[4:], Stdout: os.Stdout, Stderr: os.Stderr})
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// A launcher returns the start of a command line that runs ranks of the program that follows.
type launcher func(t *testing.T, ranks int) []string

func ours(_ *testing.T, ranks int) []string { return []string{self, "launch", strconv.Itoa(ranks)} }

func hydra(t *testing.T, ranks int) []string {
	return []string{need.Program(t, "mpiexec.hydra"), "-hosts", "127.0.0.1", "-launcher", "fork", "-iface", "lo", "-n", strconv.Itoa(ranks)}
}

func mpirun(t *testing.T, ranks int) []string {
	return []string{need.Program(t, "mpirun.openmpi"), "--allow-run-as-root", "--oversubscribe", "--mca", "oob_tcp_if_include", "lo", "-n", strconv.Itoa(ranks)}
}

// A plan describes a job.
type plan struct {
	ranks int
	// under is ours if nil.
	under launcher
	// settings are NAME=VALUE, apart by blanks, and file is what settingsFile holds at first.
	settings, file string
	more           []*framework.Component
	// prepare runs in each rank before it joins. Only our launcher and hydra tell it its number.
	prepare func(number int)
}

// run is start for a job that must succeed.
func run(t *testing.T, p plan, body func(r rank)) {
	t.Helper()
	j := start(t, p, body)
	j.wantSuccess()
	j.wantTimes(p.ranks, "^finished$")
}

// start starts a job whose ranks run body. In those ranks it does not return.
func start(t *testing.T, p plan, body func(r rank)) *process {
	t.Helper()
	if isRank {
		play(t, p, body)
		t.SkipNow()
	}
	if p.under == nil {
		p.under = ours
	}
	thisTest := "-test.run=^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	return command(t, p, append(p.under(t, p.ranks), self, thisTest)...)
}

func play(t *testing.T, p plan, body func(r rank)) {
	if p.prepare != nil {
		number, _ := strconv.Atoi(os.Getenv("PMI_RANK"))
		p.prepare(number)
	}
	ctx, cancel := context.WithTimeout(t.Context(), hang)
	defer cancel()
	err := job.Run(ctx, 1, framework.Options{Watch: true}, func(ctx context.Context, j *job.Job) error {
		body(rank{j, t, ctx})
		return nil
	}, p.more...)
	if err != nil {
		t.Fatal("the rank failed:", err)
	}
	fmt.Println("finished")
}

// A process is a launcher that a test started, with the output of its whole job.
type process struct {
	*exec.Cmd
	t      *testing.T
	output *bufio.Scanner
	lines  []string
}

func command(t *testing.T, p plan, argv ...string) *process {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), hang)
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir = t.TempDir()
	file := filepath.Join(cmd.Dir, settingsFile)
	must(t, os.WriteFile(file, []byte(p.file), 0o600))
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "OMPI_MCA_") })
	cmd.Env = append(cmd.Env, "BE_RANK=1", "GORACE=atexit_sleep_ms=0", "TMPDIR="+cmd.Dir, "OMPI_MCA_mca_base_param_files="+file)
	for setting := range strings.FieldsSeq(p.settings) {
		cmd.Env = append(cmd.Env, "OMPI_MCA_"+setting)
	}
	reader, writer, err := os.Pipe()
	must(t, err)
	defer writer.Close()
	cmd.Stdout, cmd.Stderr = writer, writer
	must(t, errors.Join(reader.SetReadDeadline(time.Now().Add(hang)), cmd.Start()))
	started := &process{Cmd: cmd, t: t, output: bufio.NewScanner(reader)}
	t.Cleanup(func() {
		cancel()
		_ = cmd.Wait() // most tests have waited
		reader.Close()
		if t.Failed() {
			t.Log("the job said:\n" + strings.Join(started.lines, "\n"))
		}
	})
	return started
}

func (p *process) next() bool {
	more := p.output.Scan()
	if more {
		p.lines = append(p.lines, p.output.Text())
	}
	return more
}

// await returns the rest of the next line that has a prefix.
func (p *process) await(prefix string) string {
	p.t.Helper()
	for p.next() {
		if rest, ok := strings.CutPrefix(p.output.Text(), prefix); ok {
			return rest
		}
	}
	p.t.Fatalf("no line starts with %q", prefix)
	return ""
}

func (p *process) end() error {
	p.t.Helper()
	for p.next() {
	}
	must(p.t, p.output.Err())
	return p.Wait()
}

func (p *process) wantSuccess() {
	p.t.Helper()
	must(p.t, p.end())
}

func (p *process) wantFailure() {
	p.t.Helper()
	if err := p.end(); err == nil || !p.ProcessState.Exited() {
		p.t.Errorf("the launcher ended with %v", err)
	}
}

func (p *process) count(pattern string) (lines int) {
	wanted := regexp.MustCompile(pattern)
	for _, line := range p.lines {
		if wanted.MatchString(line) {
			lines++
		}
	}
	return lines
}

func (p *process) wantTimes(times int, pattern string) {
	p.t.Helper()
	if got := p.count(pattern); got != times {
		p.t.Errorf("%d lines match %q, want %d", got, pattern, times)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// each runs a parallel subtest for every case.
func each[T any](t *testing.T, cases map[string]T, test func(t *testing.T, name string, c T)) {
	t.Parallel()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, name, c)
		})
	}
}

// transports has the settings that make each one carry the messages between two ranks.
var transports = map[string]string{"sm": "", "tcp": "btl=self,tcp"}
