package openmpi

import (
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi"
	"github.com/mca/mca/tests/need"
)

// exchange sends a number round a ring.
const exchange = `#include <mpi.h>
#include <stdio.h>
int main(int argc, char **argv) {
	int rank, size, from;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % size, 0, &from, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	printf("got %d\n", from);
	return MPI_Finalize();
}
`

// onLoopback keeps a job's traffic on this machine.
var onLoopback = []string{"OMPI_MCA_oob_tcp_if_include=lo", "OMPI_MCA_btl_tcp_if_include=lo", "OMPI_MCA_pml=ob1"}

// census prints the names that a running job has registered.
const census = `#include <mpi.h>
#include <stdio.h>
int main(int argc, char **argv) {
	int count, level;
	MPI_Init(&argc, &argv);
	MPI_T_init_thread(MPI_THREAD_SINGLE, &level);
	MPI_T_cvar_get_num(&count);
	for (int i = 0; i < count; i++) {
		char name[256];
		int size = sizeof name;
		if (MPI_T_cvar_get_info(i, name, &size, NULL, NULL, NULL, NULL, NULL, NULL, NULL) == MPI_SUCCESS)
			puts(name);
	}
	MPI_T_finalize();
	return MPI_Finalize();
}
`

func (in *installation) mpirun(source, ranks string) []string {
	program := filepath.Join(in.home, "job")
	in.output(nil, need.Program(in.t, "mpicc.openmpi"), in.write("job.c", source), "-o", program)
	return []string{"mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", ranks, program}
}

func builtMCA(t testing.TB) string {
	return filepath.Join(need.Built(t, "github.com/mca/mca/cmd/mca"), "mca")
}

func TestTheCommandsDriveOpenMPI(t *testing.T) {
	t.Parallel()
	in, mca := install(t, "4"), builtMCA(t)

	t.Run("a line chooses the transport", func(t *testing.T) {
		job := append([]string{mca, "--catalog", "auto", "exec", "--"}, in.mpirun(exchange, "2")...)
		for list, transport := range map[string]string{`exclude = ["vader", "ofi", "openib"]`: "tcp", `include = ["self", "tcp", "vader"]`: "vader"} {
			in.write("mca-params.toml", "[btl]\n"+list+"\n[bml.base]\nverbose = 100\n[btl.base]\nverbose = 100\n")
			stdout, log, err := in.run(onLoopback, job...)
			connected := strings.Contains(log, "attempting to connect")
			if err != nil || strings.Count(stdout, "got ") != 2 || !strings.Contains(log, "Using "+transport+" btl") || connected != (transport == "tcp") {
				t.Errorf("%s: %v, %q, want %s in:\n%s", list, err, stdout, transport, log)
			}
		}
	})

	t.Run("any value stays text", func(t *testing.T) {
		const hostile = "it's $(touch hit) `touch hit` \"q\" \\ \n; ~ *!"
		in.write("mca-params.toml", "pml_ob1_allocator = '''"+hostile+"'''\nbtl.tcp.eager_limit = '1.5MiB'\nbtl.tcp.links = 2\n")
		const show = `printf '%s|%s|%s' "$OMPI_MCA_pml_ob1_allocator" "$OMPI_MCA_btl_tcp_eager_limit" "$OMPI_MCA_btl_tcp_links"`
		for _, command := range [][]string{
			{"/bin/sh", "-c", `eval "$("$0" --catalog dump.txt env)"; ` + show, mca},
			{mca, "--catalog", "dump.txt", "exec", "sh", "-c", show},
		} {
			if got := in.output([]string{"OMPI_MCA_btl_tcp_links=3"}, command...); got != hostile+"|1572864|3" {
				t.Errorf("%q: got %q", command, got)
			}
		}
	})

	t.Run("exec gives the status", func(t *testing.T) {
		for status, args := range map[int][]string{
			7:   {"exec", "sh", "-c", "exit 7", "--mca", "x"},
			1:   {"--mca", "btl", "self,tpc", "exec", "sh", "-c", "exit 7"},
			127: {"exec", "no-such-program"},
			126: {"exec", "./dump.txt"},
		} {
			_, log, err := in.run(nil, append([]string{mca, "--catalog", in.dump}, args...)...)
			if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != status {
				t.Errorf("%q: %v, want %d\n%s", args, err, status, log)
			}
		}
	})

	t.Run("auto survives what crashes ompi_info", func(t *testing.T) {
		stdout, log, err := in.run([]string{"OMPI_MCA_btl=self,^tcp"}, mca, "--catalog", "auto", "check")
		if err == nil || !strings.Contains(stdout, "write OMPI_MCA_btl=self\n") {
			t.Errorf("%v: %s%s", err, stdout, log)
		}
		in.write("etc/openmpi-mca-params-override.conf", "btl = self,^tcp\n")
		stdout, log, err = in.run(nil, mca, "--catalog", "auto", "check")
		if err == nil || !strings.Contains(stdout, "write btl = self\n") {
			t.Errorf("with the override file: %v: %s%s", err, stdout, log)
		}
	})
}

func TestAJobFailsJustWhenWeSayThatNoneCanStart(t *testing.T) {
	t.Parallel()
	in := install(t, "4")
	job := in.mpirun(exchange, "1")
	for _, setting := range []string{
		"btl=tcp", "btl=self,tcp", "btl_base_exclude=self", "btl_self_eager_limit=55", "btl_self_eager_limit=56",
		"coll=^libnbc", "coll=basic,libnbc", "pml_ob1_priority=-1", "btl=self,sm", "opal_abort_print_stack=on",
		"pml=monitoring,ob1", "pml=ob1,monitoring", "shmem=^mmap,posix,sysv", "allocator=^bucket",
	} {
		name, _, _ := strings.Cut("OMPI_MCA_"+setting, "=")
		variables := slices.DeleteFunc(slices.Clone(onLoopback), func(pair string) bool { return strings.HasPrefix(pair, name+"=") })
		variables = append(variables, "OMPI_MCA_"+setting)
		problems := in.catalog.Load(t.Context(), openmpi.Options{Environ: in.environ(variables...)}).Problems
		foreseen := len(problems) > 0 && problems[0].Severity == config.SeverityError
		// Without this, mpirun waits a second before it ends a failed job.
		stdout, _, _ := in.run(append(variables, "OMPI_MCA_odls_base_sigkill_timeout=0"), job...)
		if ran := strings.Contains(stdout, "got 0"); ran == foreseen {
			t.Errorf("%s: the job ran: %t, and we found %v", setting, ran, problems)
		}
	}
}

func TestNoNameOfARunningJobIsCalledUnknown(t *testing.T) {
	t.Parallel()
	in := install(t, "4")
	var variables []string
	for name := range strings.FieldsSeq(in.output(onLoopback, in.mpirun(census, "1")...)) {
		variables = append(variables, "OMPI_MCA_"+name+"=1")
	}
	report := in.catalog.Load(t.Context(), openmpi.Options{Environ: in.environ(variables...)})
	if report.Checked < 300 {
		t.Fatalf("the job has only %d names", report.Checked)
	}
	for _, problem := range report.Problems {
		if strings.HasPrefix(problem.Message, "unknown") && !strings.HasSuffix(problem.Message, "constant") {
			t.Error(problem)
		}
	}
}

func BenchmarkCheck(b *testing.B) {
	in, mca := install(b, "4"), builtMCA(b)
	in.write("etc/openmpi-mca-params.conf", newGenerator(in, 1).file(100)+"\npml_ob1_freelist_max = 1\n")
	for b.Loop() {
		if stdout, _, _ := in.run(nil, mca, "--catalog", in.dump, "check"); !strings.Contains(stdout, "settings checked") {
			b.Fatal(stdout)
		}
	}
}
