package rte_test

import (
	"crypto/rand"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/mca/mca/tests/need"
)

type starter func(t *testing.T, ranks int, argv ...string) *process

func underOurs(t *testing.T, ranks int, argv ...string) *process {
	return start(t, nil, append([]string{self, "launch", strconv.Itoa(ranks)}, argv...)...)
}

func underHydra(t *testing.T, ranks int, argv ...string) *process {
	hydra := need.Program(t, "mpiexec.hydra")
	return start(t, nil, append([]string{hydra, "-hosts", "127.0.0.1", "-launcher", "fork", "-iface", "lo", "-n", strconv.Itoa(ranks)}, argv...)...)
}

func underMpirun(t *testing.T, ranks int, argv ...string) *process {
	return start(t, []string{"TMPDIR=" + t.TempDir()}, append([]string{
		need.Program(t, "mpirun.openmpi"), "--allow-run-as-root", "--oversubscribe", "--mca", "oob_tcp_if_include", "lo", "-n", strconv.Itoa(ranks),
	}, argv...)...)
}

func eachLauncher(t *testing.T, test func(*testing.T, starter)) {
	t.Parallel()
	for name, under := range map[string]starter{"ours": underOurs, "hydra": underHydra, "mpirun": underMpirun} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, under)
		})
	}
}

// The ranks are strict about unknown settings, so this covers the launchers' own variables too.
func TestRanksExchange(t *testing.T) {
	eachLauncher(t, func(t *testing.T, under starter) {
		under(t, 1, self, "rank").wantSuccess(ranksOf(1)...)
		under(t, 5, self, "rank").wantSuccess(ranksOf(5)...)
	})
}

func TestChildOfARankIsAlone(t *testing.T) {
	eachLauncher(t, func(t *testing.T, under starter) {
		under(t, 2, self, "parent", self, "rank").wantSuccess("0/1 launched=false", "0/1 launched=false")
	})
}

func TestRankStartsAJobOfItsOwn(t *testing.T) {
	eachLauncher(t, func(t *testing.T, under starter) {
		under(t, 2, self, "parent", self, "launch", "3", self, "rank").wantSuccess(slices.Repeat(ranksOf(3), 2)...)
	})
}

func TestRanksBehindAWrapperEndWithTheLauncher(t *testing.T) {
	eachLauncher(t, func(t *testing.T, under starter) {
		p := under(t, 2, "sh", "-c", `"$0" linger; true`, self)
		pids := []int{p.pid(), p.pid()}
		must(t, p.Process.Kill())
		awaitEnd(t, pids...)
	})
}

func TestRankThatFailsEarlyEndsTheJob(t *testing.T) {
	for _, role := range []string{"rank-1-never-comes", "rank-1-leaves"} {
		t.Run(role, func(t *testing.T) {
			eachLauncher(t, func(t *testing.T, under starter) {
				p := under(t, 3, "env", "OMPI_MCA_rte_base_meeting_timeout=500ms", self, role)
				if err := p.Wait(); err == nil || !p.ProcessState.Exited() {
					t.Errorf("the launcher ended with %v: %s", err, &p.stderr)
				}
			})
		})
	}
	t.Run("and is named", func(t *testing.T) {
		for _, role := range []string{"rank-1-never-comes", "rank-1-leaves"} {
			p := underOurs(t, 3, self, role)
			p.wantFailure(1)
			if n := strings.Count(p.stderr.String(), "rank 1 ended before the job had started"); n != 2 {
				t.Errorf("%s: %d ranks named it: %s", role, n, &p.stderr)
			}
		}
	})
}

func TestLostReachesARankThatLeftItsGroup(t *testing.T) {
	p := underOurs(t, 1, "sh", "-c", `"$0" "$1" linger; true`, need.Program(t, "setsid"), self)
	pid := p.pid()
	must(t, p.Process.Kill())
	awaitEnd(t, pid)
}

func TestWrapperRunsProgramsInTurn(t *testing.T) {
	underOurs(t, 3, "sh", "-c", `"$0" rank && "$0" rank`, self).wantSuccess(slices.Repeat(ranksOf(3), 2)...)
}

func TestBarrierHasATimeLimit(t *testing.T) {
	const script = `[ $PMI_RANK = 0 ] || exec cat "$1"; OMPI_MCA_rte_base_meeting_timeout=1ms "$0" rank; : >"$1"; exit 1`
	gate := filepath.Join(t.TempDir(), "gate")
	must(t, syscall.Mkfifo(gate, 0o600))
	underOurs(t, 2, "sh", "-c", script, self, gate).wantFailure(1, "within 1ms (rte_base_meeting_timeout)")
}

func TestProcessJoinsOnce(t *testing.T) {
	underOurs(t, 1, self, "twice").wantFailure(1, "only once")
}

func TestVariablesOfNoRank(t *testing.T) {
	for _, env := range []string{
		"",
		"PMI_RANK=0 PMI_SIZE=1 PMI_FD=900",
		"PBS_TASKNUM=1 PBS_NODENUM=0",
		"FLUX_JOB_SIZE=1",
		"SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=4",
		"SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=4 SLURM_STEP_ID=4294967290",
	} {
		t.Run(env, func(t *testing.T) { start(t, strings.Fields(env), self, "rank").wantSuccess("0/1 launched=false") })
	}
}

func TestOneOfSeveralNeverRunsAlone(t *testing.T) {
	t.Parallel()
	for _, env := range []string{
		"PMI_SIZE=2 PMI_RANK=1",
		"PMI_SIZE=2 PMI_RANK=1 PMI_FD=1",
		"PMI_SIZE=2 PMI_RANK=1 PMI_FD=3",
		"PMI_SIZE=2 PMI_RANK=1 PMI_FD=900",
		"FLUX_JOB_SIZE=16", "PMIX_RANK=0", "PBS_TASKNUM=0000000A", "LSF_PM_TASKID=1", "JOB_COMPLETION_INDEX=0",
		"SLURM_STEP_NUM_TASKS=2 SLURM_STEP_ID=0 SLURM_PROCID=0 SLURM_JOB_ID=1 OMPI_MCA_rte=^srun",
	} {
		variables := strings.Fields(env)
		start(t, variables, self, "rank").wantFailure(1, "started as one of several", variables[0], "rte = lone")
		start(t, append(variables, "OMPI_MCA_rte=lone"), self, "rank").wantSuccess("0/1 launched=true")
	}
	start(t, []string{"OMPI_MCA_rte_address_size=2", "OMPI_MCA_rte=^address"}, self, "rank").wantFailure(1, "started as one of several")
	start(t, []string{"JOB_COMPLETION_INDEX=1", "OMPI_MCA_rte=pmi,lone"}, self, "rank").wantFailure(1, "started as one of several")
	start(t, []string{"JOB_COMPLETION_INDEX=1"}, self, "launch", "2", self, "rank").wantSuccess(ranksOf(2)...)
}

func TestSizeIsThatOfTheStep(t *testing.T) {
	start(t, strings.Fields("SLURM_JOB_ID="+rand.Text()+" SLURM_STEP_ID=0 SLURM_PROCID=0 SLURM_NTASKS=4 SLURM_STEP_NUM_TASKS=1"), self, "rank").wantSuccess(ranksOf(1)...)
}

func TestTimeoutOnATerminalNamesTheWayOut(t *testing.T) {
	t.Parallel()
	s := step{t: t, id: rand.Text(), size: 2}
	s.rank(0, "rank", "SLURM_PTY_PORT=1", "OMPI_MCA_rte_base_meeting_timeout=1ms").wantFailure(1, "rank 1 did not come", "srun --pty", "mca run")
}

// This is the process whose descendants may read a rank's memory.
func TestLauncherIsFoundAboveWrappers(t *testing.T) {
	p := underOurs(t, 2, "sh", "-c", `sh -c '"$0" launcher; true' "$0"; true`, self)
	p.wantSuccess(strconv.Itoa(p.Process.Pid), strconv.Itoa(p.Process.Pid))
}

func TestOtherClientsOfOurPMIServer(t *testing.T) {
	const script = `ask() { echo "cmd=$1" >&3; read -r reply <&3; }
		ask "put kvsname=a key=k$PMI_RANK value=two  words x=1"
		ask "get kvsname=a key=k$PMI_RANK"; echo "${reply#*value=}"
		ask "get kvsname=a key=PMI_process_mapping"; echo "${reply#*value=}"`
	underOurs(t, 2, "sh", "-c", script).wantSuccess(slices.Repeat([]string{"two  words x=1", "(vector,(0,1,2))"}, 2)...)
}

func TestMeetingSecretUnderEachLauncher(t *testing.T) {
	eachLauncher(t, func(t *testing.T, under starter) {
		under(t, 3, "env", "OMPI_MCA_rte_base_meeting_secret=shared", self, "rank").wantSuccess(ranksOf(3)...)
	})
	underOurs(t, 2, "sh", "-c", `OMPI_MCA_rte_base_meeting_secret=own$PMI_RANK "$0" rank`, self).wantFailure(1, "has another rte_base_meeting_secret")
}

func TestFaultyVariables(t *testing.T) {
	const byMpirun, bySrun = "OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=2 ", "SLURM_STEP_ID=0 SLURM_PROCID=0 SLURM_NTASKS=2 "
	for env, want := range map[string]string{
		"PMI_FD=x PMI_RANK=0 PMI_SIZE=2": `PMI_FD is "x"`,
		"PMI_FD=3 PMI_RANK=2 PMI_SIZE=2": `PMI_RANK is "2"; want a number from 0 to 1`,
		"PMI_FD=3 PMI_RANK=0":            "PMI_SIZE is not set",
		"PMI_PORT=127.0.0.1:1":           "only PMI_FD",
		byMpirun:                         "PMIX_NAMESPACE",
		bySrun:                           "SLURM_JOB_ID",
		byMpirun + "PMIX_NAMESPACE=1 OMPI_COMM_WORLD_LOCAL_SIZE=1":          "set rte_base_meeting_folder",
		bySrun + "SLURM_JOB_ID=1 SLURM_STEP_NUM_NODES=2":                    "set rte_base_meeting_folder",
		bySrun + "SLURM_JOB_ID=1 SLURM_STEP_NODELIST=n[1-2]":                "set rte_base_meeting_folder",
		bySrun + "SLURM_JOB_ID=1 OMPI_MCA_rte_base_meeting_folder=/no/such": "rte_base_meeting_folder: stat /no/such",
	} {
		t.Run(env, func(t *testing.T) { start(t, strings.Fields(env), self, "rank").wantFailure(1, want) })
	}
}
