package cluster_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/mca/mca/tests/need"
)

var withSlurm = flag.Bool("slurm", os.Getenv("CI") == "true", "run the tests that start a Slurm cluster")

// A login runs scripts on the cluster's first node, in a folder that both nodes share.
type login struct {
	t           *testing.T
	onFirstNode []string
	folder      string
}

func (l login) sh(settings, script string) *process {
	return start(l.t, l.folder, settings, append(l.onFirstNode, "sh", "-ec", script)...)
}

func TestSlurm(t *testing.T) {
	if !*withSlurm {
		t.Skip("needs -slurm")
	}
	t.Parallel()
	onFirstNode := need.Slurm(t)
	run := func(name string, test func(login)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(login{t, onFirstNode, t.TempDir()})
		})
	}

	const inFolder = "rte_base_meeting_folder=."
	for name, c := range map[string]struct{ settings, script, want string }{
		"none on one node":  {"", "srun -Q --mpi=none -w west -n3 $SELF report 1", "srun: west west west"},
		"none on two nodes": {inFolder, "srun -Q --mpi=none -N2 --ntasks-per-node=2 $SELF report 1", "srun: east east west west"},
		"pmi2 on two nodes": {"", "srun -Q --mpi=pmi2 -N2 --ntasks-per-node=2 $SELF report 1", "pmi: east east west west"},
		"pmix on one node":  {"", "srun -Q --mpi=pmix -w east -n2 $SELF report 1", "srun: east east"},
		"pmix on two nodes": {inFolder + " rte_base_meeting_secret=shared", "srun -Q --mpi=pmix -N2 $SELF report 1", "srun: east west"},
		"by address": {
			"rte_address_coordinator=192.0.2.1:7000 rte_address_size=2 rte_address_secret=shared",
			`srun -Q -N2 sh -c '$SELF report 1 --mca rte_address_rank $SLURM_PROCID'`, "address: east west",
		},
		"a step smaller than its allocation": {"", "salloc -Q -w east -n4 srun --preserve-env -n2 $SELF report 1", "srun: east east"},
		"two programs in a task":             {"", `srun -Q -w east -n2 sh -c '$SELF join 1 && $SELF report 1'`, "srun: east east"},
		"sbatch with srun":                   {"", batch("-N2", "srun --mpi=pmi2 $SELF report 1"), "pmi: east west"},
		"sbatch without srun":                {"", batch("-w west -n4", "$SELF report 3"), "pmi: west west west"},
	} {
		run(name, func(l login) { l.sh(c.settings, c.script).wantSuccess(c.want) })
	}
	run("sbatch from a task", func(l login) {
		l.sh("", `mkfifo out; srun -Q -w east -n1 sbatch -Q -o out --wrap '$SELF report 2'; cat out`).wantSuccess("pmi: east east")
	})
	run("two nodes without a meeting folder", func(l login) {
		l.sh("", "srun -N2 $SELF report 1").wantFailure("set rte_base_meeting_folder")
	})
	run("pmi2 with two programs in a task", func(l login) {
		l.sh("", `srun --mpi=pmi2 -N2 sh -c '$SELF join 1 && $SELF join 1'`).wantFailure("give each program an srun of its own")
	})
	for _, mpi := range []string{"none", "pmi2", "pmix"} {
		run("a shell on a terminal with "+mpi, func(l login) { testShellOnATerminal(l, mpi) })
		run("a killed rank with "+mpi, func(l login) {
			l.sh(inFolder+" rte_base_survive=true", "srun --mpi="+mpi+" -N2 --ntasks-per-node=2 $SELF outlive 1").wantFailure("survivors: 3")
		})
	}
	run("signal, save and resume", testSignalSaveAndResume)
}

// batch submits a script, and prints its output as it comes. sbatch --wait would look only every few seconds.
func batch(options, script string) string {
	return fmt.Sprintf("rm -f out; mkfifo out; sbatch -Q -o out %s --wrap '%s'; cat out", options, script)
}

func testShellOnATerminal(l login, mpi string) {
	const typed = `$SELF report 3 >own; $SELF report 1 >alone; srun --overlap --mpi=none -n2 $SELF report 1 >step; exit`
	// script gives srun its terminal. The pipe stays open until the shell has ended.
	session := fmt.Sprintf(`mkfifo keys; exec 3<>keys; echo '%s' >&3; %s -qec 'srun -Q --mpi=%s -w east -n2 --pty sh' screen <keys >/dev/null
		cat own alone step`, typed, need.Program(l.t, "script"), mpi)
	l.sh("", session).wantSuccess("pmi: east east east", "lone: east", "srun: east east")
}

func testSignalSaveAndResume(l login) {
	script := batch("-N2", "srun --mpi=pmi2 $SELF count 1")
	first := l.sh("crcp=bkmrk", script)
	l.sh("", "scancel --signal=TERM "+first.await("counting in job ")).wantSuccess()
	said, err := first.end()
	saved := regexp.MustCompile(`rank \d saved at [1-9]\d*`).FindAllString(said, -1)
	if err != nil || len(saved) != 2 {
		l.t.Fatalf("the job ended with %v, and said\n%s", err, said)
	}
	resumed := func(line string) string { return strings.Replace(line, "saved", "resumed", 1) }
	l.sh("crcp=bkmrk", script).wantSuccess(resumed(saved[0]), resumed(saved[1]))
}
