package identity

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// A sign is a variable which, from some value up, shows that a launcher starts a process as one of several.
type sign struct {
	variable string
	least    int
	launcher string
}

// A batch script has none of these, but for PBS_TASKNUM=1.
var signs = []sign{
	{"PMI_SIZE", 2, "a PMI launcher whose socket PMI_FD has not reached it"},
	{"FLUX_JOB_SIZE", 2, "Flux"},
	{"MV2_COMM_WORLD_SIZE", 2, "MVAPICH's mpirun_rsh"},
	{"JSM_NAMESPACE_SIZE", 2, "jsrun"},
	{"PMIX_RANK", 0, "a PMIx launcher"},
	{"PBS_TASKNUM", 2, "PBS"},
	{"LSF_PM_TASKID", 1, "LSF's blaunch"},
	{"PALS_RANKID", 0, "Cray's mpiexec"},
	{"ALPS_APP_PE", 0, "Cray's aprun"},
	{"JOB_COMPLETION_INDEX", 0, "an indexed Job of Kubernetes"},
}

func (s sign) shows() bool {
	// PBS writes some numbers in hexadecimal, and the limits read the same in either base.
	value, err := strconv.ParseInt(strings.TrimSpace(os.Getenv(s.variable)), 16, 64)
	return err == nil && value >= int64(s.least) && !ofSlurmShell(s.variable)
}

// signsMark names the signs of a process that has joined its job. They say nothing about its children.
func signsMark() string {
	var values []string
	for _, s := range signs {
		values = append(values, os.Getenv(s.variable))
	}
	return digest(values)
}

// OneOfSeveral says what has started this process as one of several, and which variable shows that.
// It knows more launchers than the library can join.
func OneOfSeveral() (evidence string, found bool) {
	for _, v := range []Variables{Mpirun, Srun} {
		if place, err := v.Read(); err == nil && place.Size > 1 {
			return fmt.Sprintf("%s (%s=%d)", v.launcher, v.sizeVariable(), place.Size), true
		}
	}
	i := slices.IndexFunc(signs, sign.shows)
	if i < 0 || isTaken(signsMark()) {
		return "", false
	}
	s := signs[i]
	return fmt.Sprintf("%s (%s=%s)", s.launcher, s.variable, strings.TrimSpace(os.Getenv(s.variable))), true
}
