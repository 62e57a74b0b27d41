package rte_test

import (
	"strconv"
	"syscall"
	"testing"
	"time"
)

func TestKilledLauncherTakesAWrappersChildren(t *testing.T) {
	p := underOurs(t, 2, "sh", "-c", `trap "" TERM HUP IO USR1; sleep 600 & trap "echo got" USR1; echo $!; echo $$; wait; wait`)
	pids := []int{p.pid(), p.pid(), p.pid(), p.pid()}
	// A rank can write before its kill pipe is armed. Signals are passed on only after that.
	must(t, p.Process.Signal(syscall.SIGUSR1))
	p.line()
	p.line()
	must(t, p.Process.Kill())
	awaitEnd(t, pids...)
}

func TestNothingOutlivesTheJob(t *testing.T) {
	t.Parallel()
	p := underOurs(t, 1, "sh", "-c", `sleep 600 & echo $!`)
	pid := p.pid()
	p.wantSuccess()
	if alive(pid) {
		t.Error("the rank's child stays behind")
		awaitEnd(t, pid)
	}
}

func TestSignalsAreForwarded(t *testing.T) {
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2} {
		p := underOurs(t, 2, "sh", "-c", `trap "echo got; exit" $0; echo ready; while :; do sleep 0.05 & wait; done`, strconv.Itoa(int(sig)))
		p.line()
		p.line()
		must(t, p.Process.Signal(sig))
		if got := p.line() + p.line(); got != "gotgot" {
			t.Errorf("%s: %q", sig, got)
		}
	}
	p := underOurs(t, 1, "sh", "-c", "echo ready; exec sleep 600")
	p.line()
	must(t, p.Process.Signal(syscall.SIGTERM))
	p.wantFailure(143, "rank 0 was killed by signal 15")
}

func TestSuspendingTheLauncherSuspendsTheRanks(t *testing.T) {
	p := underOurs(t, 1, "sh", "-c", "echo $$; exec sleep 600")
	pids := []int{p.pid(), p.Process.Pid}
	for _, sig := range []syscall.Signal{syscall.SIGTSTP, syscall.SIGCONT} {
		must(t, p.Process.Signal(sig))
		for _, pid := range pids {
			for limit := time.Now().Add(hang); (state(pid) == "T") != (sig == syscall.SIGTSTP); time.Sleep(2 * time.Millisecond) {
				if time.Now().After(limit) {
					t.Fatalf("after %q a process is in state %s", sig, state(pid))
				}
			}
		}
	}
}

func TestClosedStdoutEndsTheJob(t *testing.T) {
	p := underOurs(t, 2, "yes")
	p.line()
	must(t, p.pipe.Close())
	p.wantFailure(141, "broken pipe")
}
