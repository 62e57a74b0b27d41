package launch_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"github.com/mca/mca/components/rte/launch"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func script(ranks int, text string) launch.Job {
	return launch.Job{Ranks: ranks, Program: "bash", Args: []string{"-c", text}}
}

func output(ctx context.Context, job launch.Job) ([]string, error) {
	var out strings.Builder
	job.Stdout, job.Stderr = &out, &out
	err := launch.Run(ctx, job)
	return slices.Sorted(strings.SplitSeq(strings.TrimSuffix(out.String(), "\n"), "\n")), err
}

func wantOutput(t *testing.T, job launch.Job, want ...string) {
	t.Helper()
	if got, err := output(t.Context(), job); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %.40q, %v; want %.40q", got, err, want)
	}
}

func wantFailure(t *testing.T, err error, status int, text string) {
	t.Helper()
	var coded interface{ ExitCode() int }
	if !errors.As(err, &coded) || coded.ExitCode() != status || !strings.Contains(err.Error(), text) {
		t.Errorf("got %#v; want status %d and %q", err, status, text)
	}
}

// barrier is the shell's way through the PMI barrier.
const barrier = "echo cmd=barrier_in >&3; read -r reply <&3; "

func TestLinesStayWhole(t *testing.T) {
	wantOutput(t, script(2, "printf a$PMI_RANK; "+barrier+"echo b; echo c >&2; "+barrier+"printf last"), "a0b", "a1b", "c", "c", "last", "last")
	const long = 1 << 20
	wantOutput(t, script(3, fmt.Sprintf(`head -c %d /dev/zero | tr '\0' $PMI_RANK; echo`, long)),
		strings.Repeat("0", long), strings.Repeat("1", long), strings.Repeat("2", long))
}

func TestPauseInALongLineBlocksNobody(t *testing.T) {
	t.Parallel()
	lines, err := output(t.Context(), script(2, `head -c 300000 /dev/zero; `+barrier))
	if got := len(strings.Join(lines, "")); err != nil || got != 600000 {
		t.Errorf("%d bytes, %v", got, err)
	}
}

func TestOnlyRankZeroReads(t *testing.T) {
	path := filepath.Join(t.TempDir(), "input")
	if err := os.WriteFile(path, []byte("a\nb\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	job := script(2, "read -r line; echo $PMI_RANK:$line")
	job.Stdin, _ = os.Open(path)
	defer job.Stdin.Close()
	wantOutput(t, job, "0:a", "1:")
}

func TestEnvReplacesTheEnvironment(t *testing.T) {
	job := script(1, "echo $HOME:$A:$PMI_RANK/$PMI_SIZE")
	job.Env = []string{"A=b", "PMI_RANK=7"}
	wantOutput(t, job, ":b:0/1")
}

func TestDaemonDoesNotHoldTheJob(t *testing.T) {
	// It ends when the launcher hangs up, but until then keeps its output open.
	wantOutput(t, script(1, "read -r < <(setsid bash -c 'echo; exec cat <&3 >&2'); echo done"), "done")
}

func TestFailures(t *testing.T) {
	for _, c := range []struct {
		job    launch.Job
		status int
		text   string
	}{
		{script(3, "exit $((PMI_RANK == 1 ? 7 : 0))"), 7, "rank 1 exited with status 7"},
		{script(1, "kill -9 $$"), 137, "rank 0 was killed by signal 9"},
		{script(1, "echo cmd=abort exitcode=5 >&3; read <&3"), 5, "rank 0 aborted"},
		{script(1, "echo junk >&3; read <&3"), 1, "rank 0 sent a malformed"},
		{script(1, "echo cmd=spawn >&3; read <&3"), 1, "not supported"},
		{launch.Job{Ranks: 2, Program: "no-such-program"}, 127, "no-such-program"},
		{launch.Job{Ranks: 2, Program: os.DevNull}, 126, "cannot start rank 0"},
	} {
		wantFailure(t, launch.Run(t.Context(), c.job), c.status, c.text)
	}
	if err := launch.Run(t.Context(), script(0, "")); err == nil {
		t.Error("a job without ranks ran")
	}
}

func TestOthersGetTimeThenTermThenKill(t *testing.T) {
	t.Parallel()
	lines, err := output(t.Context(), script(3, `trap "echo term" TERM; `+barrier+`
		case $PMI_RANK in
		0) exit 9;;
		1) `+barrier+`echo $reply; sleep 1; echo own words; exit 2;;
		2) while :; do sleep 0.1 & wait; done;;
		esac`))
	wantFailure(t, err, 9, "rank 0")
	if want := []string{"cmd=barrier_out rc=-1 msg=rank_0_ended_before_the_job_had_started", "own words", "term"}; !slices.Equal(lines, want) {
		t.Errorf("got %q", lines)
	}
}

type writerFunc func() error

func (f writerFunc) Write(p []byte) (int, error) { return len(p), f() }

func TestContextStopsTheJob(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	job := script(2, "echo; exec sleep 600")
	job.Stdout = writerFunc(func() error { cancel(); return nil })
	if err := launch.Run(ctx, job); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestLostOutputIsAnError(t *testing.T) {
	job := script(1, "echo")
	job.Stdout = writerFunc(func() error { return syscall.ENOSPC })
	if err := launch.Run(t.Context(), job); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v", err)
	}
}

func TestRanksThatOutnumberTheCPUsGetOneThreadEach(t *testing.T) {
	ranks := runtime.NumCPU() + 1
	job := script(ranks, `echo "${GOMAXPROCS:-unset}"`)
	job.Env = []string{}
	wantOutput(t, job, slices.Repeat([]string{"1"}, ranks)...)
	job.Unbound = true
	wantOutput(t, job, slices.Repeat([]string{"unset"}, ranks)...)
	job.Unbound, job.Env = false, []string{"GOMAXPROCS=3"}
	wantOutput(t, job, slices.Repeat([]string{"3"}, ranks)...)
}

func TestRanksShareTheCPUsUnlessUnbound(t *testing.T) {
	all := runtime.NumCPU()
	if all < 2 {
		t.Skip("one CPU cannot be shared out")
	}
	counting := func(ranks int, unbound bool) launch.Job {
		job := script(ranks, "env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc")
		job.Unbound = unbound
		return job
	}
	counts := func(cpus ...int) (lines []string) {
		for _, n := range cpus {
			lines = append(lines, strconv.Itoa(n))
		}
		slices.Sort(lines)
		return lines
	}
	wantOutput(t, counting(2, false), counts(all/2, all-all/2)...)
	wantOutput(t, counting(2, true), counts(all, all)...)
	wantOutput(t, counting(all+1, false), counts(slices.Repeat([]int{all}, all+1)...)...)
}
