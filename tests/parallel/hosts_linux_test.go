package parallel_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/tests/need"
)

// remoteShell returns a program that stands in for ssh.
func remoteShell(t *testing.T, hosts [2]need.Host) string {
	script := "#!/bin/sh\nwhile case $1 in -*) true;; *) false;; esac; do shift; done\nhost=$1; shift\ncase $host in\n"
	for _, h := range hosts {
		script += fmt.Sprintf("%s) exec %s sh -c \"$*\";;\n", h.Address, strings.Join(h.Enter(), " "))
	}
	path := filepath.Join(t.TempDir(), "remote")
	// Written by this process, the file could still be open in a child that another test is forking.
	must(t, exec.Command("sh", "-c", `printf %s "$1" >"$0" && chmod +x "$0"`, path, script+"esac\nexit 255\n").Run())
	return path
}

func hostList(hosts [2]need.Host, ranks int) string {
	return fmt.Sprintf("%s:%d,%s:%[2]d", hosts[0].Address, ranks/2, hosts[1].Address)
}

func hydraOnTwoHosts(t *testing.T, ranks int) []string {
	program, hosts := need.Program(t, "mpiexec.hydra"), need.TwoHosts(t)
	return hosts[0].Enter(program, "-launcher", "ssh", "-launcher-exec", remoteShell(t, hosts), "-iface", "cable",
		"-hosts", hostList(hosts, ranks), "-n", strconv.Itoa(ranks))
}

func mpirunOnTwoHosts(t *testing.T, ranks int) []string {
	program, hosts := need.Program(t, "mpirun.openmpi"), need.TwoHosts(t)
	return hosts[0].Enter(program, "--allow-run-as-root", "--bind-to", "none", "--mca", "plm_rsh_agent", remoteShell(t, hosts),
		"--mca", "oob_tcp_if_include", "cable", "-x", "BE_RANK", "--host", hostList(hosts, ranks), "-n", strconv.Itoa(ranks))
}

// srunOnTwoHosts sets the variables that srun would.
func srunOnTwoHosts(t *testing.T, ranks int) []string {
	hosts := need.TwoHosts(t)
	script := fmt.Sprintf("export SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_NTASKS=%d SLURM_STEP_NODELIST=east,west\n", ranks)
	for number := range ranks {
		script += fmt.Sprintf("SLURM_PROCID=%d %s \"$@\" & all=\"$all $!\"\n", number, strings.Join(hosts[2*number/ranks].Enter(), " "))
	}
	return []string{"sh", "-c", script + "status=0; for one in $all; do wait $one || status=1; done; exit $status", "srun"}
}

func TestTwoHosts(t *testing.T) {
	each(t, map[string]plan{
		"hydra":  {ranks: 4, under: hydraOnTwoHosts},
		"mpirun": {ranks: 4, under: mpirunOnTwoHosts, settings: "rte_base_meeting_folder=."},
		"srun":   {ranks: 4, under: srunOnTwoHosts, settings: "rte_base_meeting_folder=."},
	}, func(t *testing.T, _ string, p plan) {
		j := start(t, p, func(r rank) {
			name, err := os.Hostname()
			r.expect(err == nil && name == []string{"east", "west"}[r.Rank()/2], "it runs on %q (%v)", name, err)
			usual := []string{"sm", "tcp"}[r.Rank()%2]
			r.wantCarrier(usual)
			for _, size := range []int{0, 100, 64*kib + 1, 16 * mib} {
				r.passRound(size)
			}
			sum := []int{r.Rank()}
			r.must(job.AllReduce(r.ctx, r.Group, sum, sum, job.Sum))
			r.expect(sum[0] == 6, "the sum is %d", sum[0])

			edit := r.editor()
			r.expect(edit("[btl]\nexclude = [\"tcp\"]\n", false).Err != nil, "cutting the other host off was accepted")
			r.must(edit(withoutSM, false).Err)
			r.wantCarrier("tcp")
			r.must(edit("[btl]\n", false).Err)
			r.wantCarrier(usual)
		})
		j.wantSuccess()
		j.wantTimes(4, "^finished$")
		j.wantNoFiles()
	})
}

func TestTwoHostsWithoutAMeetingFolder(t *testing.T) {
	each(t, map[string]launcher{"mpirun": mpirunOnTwoHosts, "srun": srunOnTwoHosts}, func(t *testing.T, _ string, under launcher) {
		j := start(t, plan{ranks: 2, under: under}, func(rank) { t.Fatal("the job started") })
		// mpirun may end one rank before it has spoken.
		j.wantFailure()
		if j.count("spans several hosts.*set rte_base_meeting_folder") == 0 {
			t.Error("no rank named the setting")
		}
	})
}

func TestRankKilledOnAnotherHost(t *testing.T) {
	t.Parallel()
	j := start(t, plan{ranks: 4, under: srunOnTwoHosts, settings: "rte_base_meeting_folder=."}, func(r rank) {
		r.announce()
		_, err := r.Recv(r.ctx, job.AnySource, 0, nil)
		r.wantLost(err, 3)
	})
	ranks := j.ranks()
	limit := time.Now().Add(promised)
	must(t, unix.PidfdSendSignal(ranks[3], unix.SIGKILL, nil, 0))
	wantEndedBy(t, limit, ranks)
	j.wantFailure()
	j.wantTimes(3, "the rank failed: rank 3 was lost")
	j.wantNoFiles()
}
