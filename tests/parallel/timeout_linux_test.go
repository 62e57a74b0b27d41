package parallel_test

import (
	"fmt"
	"os"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/mca/mca/tests/need"
)

func startDeadlock(t *testing.T, timeout time.Duration) *process {
	withTimeout := func(t *testing.T, ranks int) []string {
		return []string{need.Built(t, "../../cmd/mca") + "/mca", "run", "-n", strconv.Itoa(ranks), "--timeout", timeout.String(), "--profile", "--grace", "0"}
	}
	return start(t, plan{ranks: 5, under: withTimeout}, func(r rank) {
		r.barrier()
		switch r.Rank() {
		case 0:
			r.barrier()
		case 1:
			time.Sleep(hang)
		case 2:
			r.receive(3, 5, nil)
		case 3:
			r.send(2, 6, []byte("abc"))
			r.send(0, 7, noise(0, mib))
		case 4:
			r.must(syscall.Kill(os.Getpid(), syscall.SIGSTOP))
		}
	})
}

func TestATimeoutShowsTheWaitsAndTheirCycle(t *testing.T) {
	t.Parallel()
	var p *process
	// On a loaded machine, the time may be up before the ranks are in place.
	for _, timeout := range []time.Duration{time.Second, 15 * time.Second} {
		p = startDeadlock(t, timeout)
		p.wantFailure()
		p.wantTimes(1, fmt.Sprint("did not end within its timeout of ", timeout))
		if p.count("cycle") > 0 && p.count("did not answer") == 1 {
			break
		}
	}
	if status := p.ProcessState.ExitCode(); status != 124 {
		t.Errorf("the status is %d", status)
	}
	for _, line := range []string{
		"rank 0 is waiting for rank 1 to take part in Barrier, .* 1048576 bytes from rank 3 with tag 7$",
		"rank 1 is not waiting in any call$",
		"rank 2 is waiting for a message from rank 3 with tag 5; no receive has matched 3 bytes from rank 3 with tag 6$",
		"rank 3 is waiting for rank 0 to receive 1048576 bytes with tag 7$",
		"rank 4 did not answer",
		"cycle: rank 0 waits for rank 2, which waits for rank 3, which waits for rank 0$",
		// The second Send counts too if rank 0 is ended first, and rank 3 lives to report the error.
		`^3 +Send +[0-9.]+ +(1 +3|2 +1048579)$`,
	} {
		p.wantTimes(1, line)
	}
}
