package lint

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/rank"
	"github.com/mca/mca/internal/openmpi/source"
)

// These rules judge the folders and programs that settings name. What this machine lacks draws
// only a warning, since the hosts of a job may have it.

var variableInText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{?[A-Za-z_]`) })

// backingFolders returns the winning settings for the folders of the files behind shared memory.
func backingFolders(r *rank.Result) (folders []*source.Entry) {
	for _, name := range []string{"btl_vader_backing_directory", "osc_sm_backing_directory", "osc_rdma_backing_directory"} {
		if e := validWinner(r, name); e != nil && e.Raw != "" && r.Usable(e.Param.Framework, e.Param.Component) {
			folders = append(folders, e)
		}
	}
	return folders
}

// unexpandedVariable: only a shell expands a variable, and Open MPI takes the text as it is.
func unexpandedVariable(r *rank.Result) (problems []config.Problem) {
	for _, e := range backingFolders(r) {
		if variableInText().MatchString(e.Raw) {
			problems = append(problems, errorAt(e, "Open MPI expands no variable in a value, so it cannot create its shared memory there; "+
				"write the path, or export "+source.Prefix+e.Key+" in a shell")...)
		}
	}
	return problems
}

func missingBackingFolder(r *rank.Result) (problems []config.Problem) {
	for _, e := range backingFolders(r) {
		if !variableInText().MatchString(e.Raw) && r.Sources.Disk.LacksFolder(r.ValueOf(e)) {
			problems = append(problems, warningAt(e, "this machine has no such folder, and Open MPI does not make it, so it cannot create its shared memory")...)
		}
	}
	return problems
}

// missingAgent: the value lists commands with colons between them, and mpirun takes the first that it finds.
func missingAgent(r *rank.Result) []config.Problem {
	e := launcherSetting(r, "plm_rsh_agent", "PRTE_MCA_plm_ssh_agent")
	if e == nil || !r.Usable("plm", "rsh") || slices.ContainsFunc(strings.Split(e.Raw, ":"), func(command string) bool {
		words := strings.Fields(command)
		return len(words) == 0 || !r.Sources.Disk.LacksProgram(words[0])
	}) {
		return nil
	}
	return warningAt(e, "this machine has no such program, so mpirun cannot start processes on other hosts with it, and may not start at all")
}
