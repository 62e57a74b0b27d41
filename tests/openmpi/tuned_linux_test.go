package openmpi

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mca/mca/internal/openmpi"
	"github.com/mca/mca/tests/need"
)

// gather says whether an allgather works. That shows which algorithm ran, since number 6 fails on three processes.
const gather = `#include <mpi.h>
#include <stdio.h>
int main(int argc, char **argv) {
	int one = 1, all[3];
	MPI_Init(&argc, &argv);
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
	puts(MPI_Allgather(&one, 1, MPI_INT, all, 1, MPI_INT, MPI_COMM_WORLD) == MPI_SUCCESS ? "fixed rules" : "our algorithm");
	return MPI_Finalize();
}
`

func TestTunedIgnoresJustTheRulesThatWeObjectTo(t *testing.T) {
	eachVersion(t, func(t *testing.T, in *installation) {
		host, program := need.LoneHost(t), filepath.Join(in.home, "job")
		// Both versions have the same binary interface, so one compiler serves.
		in.output(nil, need.Program(t, "mpicc.openmpi"), in.write("job.c", gather), "-o", program)
		common := []string{"LD_LIBRARY_PATH=" + filepath.Join(in.bin, "..", "lib"), "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader"}
		const dynamic, forced = "OMPI_MCA_coll_tuned_use_dynamic_rules=1", "OMPI_MCA_coll_tuned_allgather_algorithm=6"
		rules := func(name, text string) []string {
			return []string{dynamic, "OMPI_MCA_coll_tuned_dynamic_rules_filename=" + in.write(name, text)}
		}
		for _, settings := range [][]string{
			{forced},
			{forced, dynamic},
			rules("sound", "1 # collective\n0 allgather\n1\n1\n1\n0 6 0 0"),
			rules("no-size-0", "1\n0\n1\n1\n1\n4 6 0 0\n"),
			rules("short", "2\n0\n1\n1\n1\n0 6 0 0\n"),
			rules("versioned", "rule-file-version-2\n1\n0\n1\n1\n1\n0 6 0 0 0\n"),
			rules("versioned-late", "# ours\nrule-file-version-2\n1\n0\n1\n1\n1\n0 6 0 0 0\n"),
		} {
			variables := slices.Concat(common, settings)
			problems := in.catalog.Load(t.Context(), openmpi.Options{Environ: in.environ(variables...)}).Problems
			stdout := in.output(variables, in.launch(host, "--oversubscribe", "-n", "3", program)...)
			if used := strings.Contains(stdout, "our algorithm"); used != (len(problems) == 0) {
				t.Errorf("%q: the job printed %q, and we found %v", settings, stdout, problems)
			}
		}
	})
}
