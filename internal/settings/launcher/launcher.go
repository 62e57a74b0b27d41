// Package launcher knows the OMPI_MCA_ variables that launchers set for their own use.
package launcher

import (
	"slices"
	"strings"
)

// starts are the beginnings of the names that mpirun, prterun, Slurm and Flux set.
var starts = strings.Fields(`btl_vader_backing_directory cpu_type ess hwloc_ initial_wdir mca_base_envar_file_prefix
	mca_base_env_list mca_base_param_file_prefix mpi_oversubscribe mpi_yield_when_idle num_procs num_restarts oob_
	opal_pmix_ orte_ plm pmix prefixes prte_ ras_ rmaps_ routed shmem_runtime_query_hint source_ state_novm_select`)

// Sets reports whether a launcher may have set the variable whose name, without the prefix, is given.
func Sets(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(name, start) })
}
