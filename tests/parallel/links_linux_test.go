package parallel_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

var ringRanks = flag.Int("ring", 40, "ranks in TestARingNeedsFewDescriptors")

func TestARingNeedsFewDescriptors(t *testing.T) {
	each(t, transports, func(t *testing.T, _, settings string) {
		j := start(t, plan{ranks: *ringRanks, settings: settings}, func(r rank) {
			for _, size := range []int{8, 100 * kib} {
				r.passRound(size)
			}
			r.barrier()
			// A link to every rank would take more. The bound is 64 for 256 ranks.
			held := len(descriptors(t))
			r.expect(held <= min(64, r.Size()-2), "it holds %d descriptors", held)
			fmt.Println("descriptors", held)
		})
		j.wantSuccess()
		j.wantTimes(*ringRanks, "^finished$")
		most := 0
		for _, line := range j.lines {
			var held int
			_, _ = fmt.Sscanf(line, "descriptors %d", &held) // other lines leave it 0
			most = max(most, held)
		}
		t.Logf("a rank of %d holds at most %d descriptors", *ringRanks, most)
	})
}

// srun sets the variables that srun would on one host. Like srun, it lets the others run when a rank ends.
func srun(_ *testing.T, ranks int) []string {
	script := fmt.Sprintf("export SLURM_JOB_ID=$$ SLURM_STEP_ID=0 SLURM_NTASKS=%d\n", ranks) +
		`for n in $(seq 0 $((SLURM_NTASKS-1))); do SLURM_PROCID=$n "$@" & done; wait`
	return []string{"sh", "-c", script, "srun"}
}

// wrapped hides the end of a rank from a launcher, which would otherwise kill the others before they can tell.
func wrapped(under launcher) launcher {
	return func(t *testing.T, ranks int) []string {
		return append(under(t, ranks), "sh", "-c", `"$@"; until [ -e over ]; do sleep 0.05; done`, "wrapper")
	}
}

func TestRanksWithoutALinkHearOfALossInTime(t *testing.T) {
	const ranks, victim = 10, 5
	each(t, map[string]plan{
		"ours": {}, "ours-tcp": {settings: "btl=self,tcp"}, "srun": {under: srun}, "hydra": {under: wrapped(hydra)}, "mpirun": {under: wrapped(mpirun)},
	}, func(t *testing.T, _ string, p plan) {
		p.ranks = ranks
		j := start(t, p, func(r rank) {
			// A token goes round, so that no further link is opened.
			if r.Rank() == victim {
				r.send(r.next(), 0, nil)
				r.receive(r.previous(), 0, nil)
				fmt.Println("pids", os.Getpid())
			} else {
				r.receive(r.previous(), 0, nil)
				r.send(r.next(), 0, nil)
			}
			_, err := r.Recv(r.ctx, r.Rank(), 0, nil)
			r.wantLost(err, victim)
			fmt.Println("heard", r.Rank())
			// Staying keeps this rank's own end from being the news.
			r.until("the test is over", func() bool { return unix.Access("over", unix.F_OK) == nil })
		})
		must(t, unix.PidfdSendSignal(j.ranks()[0], unix.SIGKILL, nil, 0))
		killed := time.Now()
		for range ranks - 1 {
			j.await("heard ")
		}
		if took := time.Since(killed); took > promised {
			t.Errorf("the news took %v", took)
		}
		must(t, os.WriteFile(filepath.Join(j.Dir, "over"), nil, 0o600))
		_ = j.end() // the launchers differ in what they make of it
	})
}

func TestJobOverSharedMemoryOutlivesAnIdleTCPLink(t *testing.T) {
	t.Parallel()
	run(t, plan{ranks: 2}, func(r rank) {
		edit := r.editor()
		r.must(edit(withoutSM, false).Err)
		r.wantCarrier("tcp")
		r.must(edit("[btl]\n", false).Err)
		r.barrier()
		if r.Rank() == 0 {
			_, connected := ownSockets(t)
			r.expect(connected != nil, "it has no TCP connection")
			for _, fd := range connected {
				_ = unix.Shutdown(fd, unix.SHUT_RDWR) // one of two that crossed may be closing already
			}
		}
		r.until("the connection is closed", func() bool {
			_, connected := ownSockets(t)
			return connected == nil
		})
		r.wantCarrier("sm")
		r.must(edit(withoutSM, false).Err)
		r.wantCarrier("tcp")
	})
}
