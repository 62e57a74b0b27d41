package parallel_test

import (
	"bufio"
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

// The hosts have a cable between them, and no other way out.
var hostAddresses = [2]string{"192.0.2.1", "192.0.2.2"}

// A host is the number of a process that holds a network and a host name of its own. They end with it.
type host string

func (h host) enter(argv ...string) []string {
	return append([]string{"nsenter", "--target", string(h), "--net", "--uts"}, argv...)
}

func (h host) do(t *testing.T, script string) {
	argv := h.enter("sh", "-ec", script)
	if out, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
		need.Missing(t, fmt.Sprintf("%s: %v: %s", script, err, out))
	}
}

func newHost(t *testing.T, name string) host {
	holder := exec.Command("unshare", "--net", "--uts", "sh", "-c", `echo "$0" >/proc/sys/kernel/hostname && echo && exec cat`, name)
	input, err := holder.StdinPipe()
	must(t, err)
	output, err := holder.StdoutPipe()
	must(t, err)
	must(t, holder.Start())
	t.Cleanup(func() {
		input.Close()
		_ = holder.Wait() // a failure has shown below
	})
	if !bufio.NewScanner(output).Scan() {
		need.Missing(t, "network namespaces cannot be made here")
	}
	return host(strconv.Itoa(holder.Process.Pid))
}

func twoHosts(t *testing.T) [2]host {
	need.Root(t)
	for _, program := range []string{"ip", "unshare", "nsenter"} {
		need.Program(t, program)
	}
	hosts := [2]host{newHost(t, "east"), newHost(t, "west")}
	hosts[0].do(t, "ip link add cable type veth peer name cable netns "+string(hosts[1]))
	for i, h := range hosts {
		h.do(t, "ip address add "+hostAddresses[i]+"/24 dev cable; ip link set cable up; ip link set lo up")
	}
	return hosts
}

// remoteShell returns a program that stands in for ssh.
func remoteShell(t *testing.T, hosts [2]host) string {
	script := "#!/bin/sh\nwhile case $1 in -*) true;; *) false;; esac; do shift; done\nhost=$1; shift\ncase $host in\n"
	for i, h := range hosts {
		script += fmt.Sprintf("%s) exec %s sh -c \"$*\";;\n", hostAddresses[i], strings.Join(h.enter(), " "))
	}
	path := filepath.Join(t.TempDir(), "remote")
	// Written by this process, the file could still be open in a child that another test is forking.
	must(t, exec.Command("sh", "-c", `printf %s "$1" >"$0" && chmod +x "$0"`, path, script+"esac\nexit 255\n").Run())
	return path
}

func hostList(ranks int) string {
	return fmt.Sprintf("%s:%d,%s:%[2]d", hostAddresses[0], ranks/2, hostAddresses[1])
}

func hydraOnTwoHosts(t *testing.T, ranks int) []string {
	program, hosts := need.Program(t, "mpiexec.hydra"), twoHosts(t)
	return hosts[0].enter(program, "-launcher", "ssh", "-launcher-exec", remoteShell(t, hosts), "-iface", "cable",
		"-hosts", hostList(ranks), "-n", strconv.Itoa(ranks))
}

func mpirunOnTwoHosts(t *testing.T, ranks int) []string {
	program, hosts := need.Program(t, "mpirun.openmpi"), twoHosts(t)
	return hosts[0].enter(program, "--allow-run-as-root", "--bind-to", "none", "--mca", "plm_rsh_agent", remoteShell(t, hosts),
		"--mca", "oob_tcp_if_include", "cable", "-x", "BE_RANK", "--host", hostList(ranks), "-n", strconv.Itoa(ranks))
}

// srunOnTwoHosts sets the variables that srun would.
func srunOnTwoHosts(t *testing.T, ranks int) []string {
	hosts := twoHosts(t)
	script := fmt.Sprintf("export SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_NTASKS=%d SLURM_STEP_NODELIST=east,west\n", ranks)
	for number := range ranks {
		script += fmt.Sprintf("SLURM_PROCID=%d %s \"$@\" & all=\"$all $!\"\n", number, strings.Join(hosts[2*number/ranks].enter(), " "))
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
