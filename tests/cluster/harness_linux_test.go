// Package cluster_test runs jobs as people do on clusters: under a real Slurm, and joined by address.
// The hosts are network namespaces, and the ranks are copies of the test binary.
package cluster_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/framework"
)

// hang is how long anything may take before it counts as stuck.
const hang = 90 * time.Second

var self, _ = os.Executable()

// roles are what the test binary does when its first argument names one. The second is for [job.Run].
var roles = map[string]func(context.Context, *job.Job) error{
	"join":    func(context.Context, *job.Job) error { return nil },
	"report":  report,
	"count":   countUntilStopped,
	"outlive": outliveRankZero,
}

func TestMain(m *testing.M) {
	if len(os.Args) < 3 || roles[os.Args[1]] == nil {
		m.Run()
		return
	}
	ranks, _ := strconv.Atoi(os.Args[2])
	if err := job.Run(context.Background(), ranks, framework.Options{Strict: true}, roles[os.Args[1]]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// report prints the component that has joined the job, and every rank's host.
func report(ctx context.Context, j *job.Job) error {
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	const width = 16
	hosts := make([]byte, width*j.Size())
	if err := j.AllGather(ctx, fmt.Appendf(nil, "%-*.*s", width, width-1, host), hosts); err != nil || j.Rank() != 0 {
		return err
	}
	for _, c := range j.Runtime().Components() {
		if c.Framework == "rte" && c.State == framework.Selected {
			fmt.Println(c.Component+":", strings.Join(strings.Fields(string(hosts)), " "))
		}
	}
	return nil
}

// outliveRankZero prints the size of the job that remains.
func outliveRankZero(ctx context.Context, j *job.Job) error {
	if j.Rank() == 0 {
		return syscall.Kill(os.Getpid(), syscall.SIGKILL)
	}
	rest, err := j.Shrink(ctx)
	if err != nil {
		return err
	}
	time.Sleep(time.Second) // in which a launcher could end the job
	if err := rest.Barrier(ctx); err != nil || rest.Rank() != 0 {
		return err
	}
	fmt.Println("survivors:", rest.Size())
	return nil
}

// countUntilStopped saves only when it is told to stop. A job that resumes prints the counts, and ends.
func countUntilStopped(ctx context.Context, j *job.Job) error {
	checkpoints, err := j.OpenCheckpoints(ctx, "checkpoints")
	if err != nil {
		return err
	}
	count := 0
	resumed, err := checkpoints.Restore(ctx, func(r io.Reader) error {
		_, err := fmt.Fscan(r, &count)
		return err
	})
	if err != nil || resumed {
		fmt.Printf("rank %d resumed at %d\n", j.Rank(), count)
		return err
	}
	for stop := false; !stop; time.Sleep(10 * time.Millisecond) {
		stop, err = j.Stopping(ctx)
		if err != nil {
			return err
		}
		count++
		if count == 1 && j.Rank() == 0 {
			fmt.Println("counting in job", os.Getenv("SLURM_JOB_ID"))
		}
	}
	if err := checkpoints.Save(ctx, func(w io.Writer) error {
		_, err := fmt.Fprint(w, count)
		return err
	}); err != nil {
		return err
	}
	fmt.Printf("rank %d saved at %d\n", j.Rank(), count)
	return nil
}

// A process is one that a test started, with all its output.
type process struct {
	*exec.Cmd
	t      testing.TB
	output *bufio.Scanner
	said   strings.Builder
}

// start runs a command in a folder. The settings are NAME=VALUE, apart by blanks. $SELF is the test binary.
func start(t testing.TB, folder, settings string, argv ...string) *process {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), hang)
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir = folder
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + folder, "SELF=" + self, "GORACE=atexit_sleep_ms=0", "OMPI_MCA_mca_base_param_files=none"}
	for setting := range strings.FieldsSeq(settings) {
		cmd.Env = append(cmd.Env, "OMPI_MCA_"+setting)
	}
	reader, writer, err := os.Pipe()
	must(t, err)
	defer writer.Close()
	cmd.Stdout, cmd.Stderr = writer, writer
	must(t, errors.Join(reader.SetReadDeadline(time.Now().Add(hang)), cmd.Start()))
	t.Cleanup(func() {
		cancel()
		_ = cmd.Wait() // most tests have waited
		reader.Close()
	})
	return &process{Cmd: cmd, t: t, output: bufio.NewScanner(reader)}
}

// await returns the rest of the next line that has a prefix.
func (p *process) await(prefix string) string {
	p.t.Helper()
	for p.output.Scan() {
		fmt.Fprintln(&p.said, p.output.Text())
		if rest, ok := strings.CutPrefix(p.output.Text(), prefix); ok {
			return rest
		}
	}
	p.t.Fatalf("no line starts with %q:\n%s", prefix, &p.said)
	return ""
}

// end returns all that the process has said.
func (p *process) end() (string, error) {
	for p.output.Scan() {
		fmt.Fprintln(&p.said, p.output.Text())
	}
	return p.said.String(), errors.Join(p.output.Err(), p.Wait())
}

// wantSuccess takes all the lines of the output, in any order.
func (p *process) wantSuccess(want ...string) {
	p.t.Helper()
	said, err := p.end()
	got := strings.FieldsFunc(said, func(r rune) bool { return r == '\n' || r == '\r' })
	if err != nil || !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		p.t.Errorf("%s ended with %v, and said\n%swant %q", p.Args, err, said, want)
	}
}

func (p *process) wantFailure(text string) {
	p.t.Helper()
	if said, err := p.end(); err == nil || !strings.Contains(said, text) {
		p.t.Errorf("%s ended with %v, and said\n%swant %q", p.Args, err, said, text)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
