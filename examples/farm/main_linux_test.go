package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	if os.Getenv("BE_FARM") != "" {
		main()
		return
	}
	m.Run()
}

// The job's output is far more than pipes hold, so it cannot end before the test has read most of it.
const (
	tasks  = 10_000
	primes = 9592 // below 100,000
)

// farm runs the program, and kills one of the victims after every so many results.
func farm(t *testing.T, args string, victims ...int) (results map[int]int, rest string, status int) {
	const resultsPerKill = 500
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, os.Args[0], strings.Fields(fmt.Sprintf("-tasks %d -size 10 %s", tasks, args))...)
	cmd.Env = []string{"BE_FARM=1", "GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + t.TempDir(), "OMPI_MCA_mca_base_param_files=none"}
	output, err := cmd.StdoutPipe()
	cmd.Stderr = cmd.Stdout
	if err != nil || cmd.Start() != nil {
		t.Fatal("cannot start the program", err)
	}
	results = map[int]int{}
	pids, sinceKill := map[int]int{}, 0
	for lines := bufio.NewScanner(output); lines.Scan(); {
		var task, worker, pid int
		if _, err := fmt.Sscanf(lines.Text(), "task %d:", &task); err == nil {
			results[task]++
			sinceKill++
		} else if _, err := fmt.Sscanf(lines.Text(), "worker %d is process %d", &worker, &pid); err == nil {
			pids[worker] = pid
		} else {
			rest += lines.Text() + "\n"
		}
		if len(victims) > 0 && sinceKill >= resultsPerKill && pids[victims[0]] != 0 {
			if err := syscall.Kill(pids[victims[0]], syscall.SIGKILL); err != nil {
				t.Error(err)
			}
			victims, sinceKill = victims[1:], 0
		}
	}
	_ = cmd.Wait() // the status says how it went
	return results, rest, cmd.ProcessState.ExitCode()
}

func TestEachResultIsRecordedOnce(t *testing.T) {
	for _, c := range []struct {
		args    string
		victims []int
		lost    string
	}{
		{args: "-n 1"},
		{args: "-n 4 -kill 2", lost: "1 2"},
		{args: "-n 5", victims: []int{3, 1, 2}, lost: "1 2 3"},
		{args: "-n 3 --mca btl self,tcp", victims: []int{2, 1}, lost: "1 2"},
	} {
		t.Run(c.args, func(t *testing.T) {
			t.Parallel()
			results, rest, status := farm(t, c.args, c.victims...)
			if status != 0 || !strings.Contains(rest, fmt.Sprintf("ok primes=%d lost=[%s]\n", primes, c.lost)) {
				t.Fatalf("status %d:\n%s", status, rest)
			}
			for task := range tasks {
				if results[task] != 1 {
					t.Errorf("task %d was recorded %d times", task, results[task])
				}
			}
		})
	}
}

func TestWithoutTheSettingALossEndsTheJob(t *testing.T) {
	_, rest, status := farm(t, "-n 3 -kill 1 --mca rte_base_survive false")
	if status != 1 || strings.Contains(rest, "ok primes") || !strings.Contains(rest, "farm: rank 1 was killed") {
		t.Errorf("status %d:\n%s", status, rest)
	}
}
