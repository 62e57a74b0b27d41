package parallel_test

import (
	"path/filepath"
	"strconv"
	"testing"

	"github.com/mca/mca/tests/need"
)

func TestRingUnderEveryLauncher(t *testing.T) {
	bin := need.Built(t, "../../cmd/mca", "../../examples/ring")
	mcaRun := func(flags ...string) launcher {
		return func(_ *testing.T, ranks int) []string {
			return append([]string{filepath.Join(bin, "mca"), "run", "-n", strconv.Itoa(ranks)}, flags...)
		}
	}
	type ring struct {
		under     launcher
		ranks     int
		transport string
	}
	each(t, map[string]ring{
		"mca-run":             {mcaRun(), 3, "sm"},
		"mca-run-with-a-flag": {mcaRun("--mca", "btl", "^sm"), 3, "tcp"},
		"hydra":               {hydra, 3, "sm"},
		"mpirun":              {mpirun, 3, "sm"},
		"hydra-on-two-hosts":  {hydraOnTwoHosts, 2, "tcp"},
	}, func(t *testing.T, _ string, c ring) {
		j := command(t, plan{}, append(c.under(t, c.ranks), filepath.Join(bin, "ring"), "-for", "100ms")...)
		j.wantSuccess()
		// A clean start says nothing, so the result is the only line.
		j.wantTimes(1, "")
		j.wantTimes(1, `^ok messages=[1-9]\d* transports=`+c.transport+"$")
		j.wantNoFiles()
	})
}
