package params

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mca/mca/internal/openmpi/mpirun"
	"github.com/mca/mca/internal/settings/scalar"
)

// Version 5 replaced its launcher with PRRTE, the reference runtime of the Process Management Interface
// for Exascale (PMIx). The prefixes here follow PRRTE's own translation of old names, in schizo_ompi.c,
// and the names that prte_info lists.

// The variables of version 5 for the three steps of placing processes.
const (
	MappingPolicy = "PRTE_MCA_rmaps_default_mapping_policy"
	RankingPolicy = "PRTE_MCA_rmaps_default_ranking_policy"
	BindingPolicy = "PRTE_MCA_hwloc_default_binding_policy"
)

// renamed holds the old names whose successor no prefix rule gives.
var renamed = map[string]string{
	"hwloc_base_binding_policy":     "PRTE_MCA_hwloc_default_binding_policy",
	"hwloc_base_cpu_list":           "PRTE_MCA_hwloc_default_cpu_list",
	"hwloc_base_cpu_set":            "PRTE_MCA_hwloc_default_cpu_list",
	"hwloc_base_slot_list":          "PRTE_MCA_hwloc_default_cpu_list",
	"hwloc_base_mem_alloc_policy":   "PRTE_MCA_hwloc_default_mem_alloc_policy",
	"hwloc_base_topo_file":          "PRTE_MCA_hwloc_use_topo_file",
	"plm_rsh_force_rsh":             "PRTE_MCA_plm_ssh_force_ssh",
	"orte_abort_on_non_zero_status": "PRTE_MCA_state_base_error_non_zero_exit",
	"orte_rsh_agent":                "PRTE_MCA_plm_ssh_agent",
	"orte_assume_same_shell":        "PRTE_MCA_plm_ssh_assume_same_shell",
	"rmaps_base_mapping_policy":     "PRTE_MCA_rmaps_default_mapping_policy",
	"rmaps_base_schedule_policy":    "PRTE_MCA_rmaps_default_mapping_policy",
	"rmaps_base_ranking_policy":     "PRTE_MCA_rmaps_default_ranking_policy",
	"rmaps_base_inherit":            "PRTE_MCA_rmaps_default_inherit",
}

var (
	prteFrameworks = strings.Fields(`errmgr ess filem grpcomm hwloc iof odls oob plm prte prtedl prteif prtereachable ras rmaps
		rml routed rtc schizo state`)
	pmixFrameworks = strings.Fields(`bfrops gds pcompress pdl pfexec pif plog pmdl pmix pnet preg prm psec psensor pshmem psquash pstrg ptl`)
)

// prrteNames holds patterns of the names of PRRTE 3.0 that the prefix rules lead to.
var prrteNames = strings.Fields(`errmgr ess ess_base_* filem filem_* grpcomm grpcomm_* odls odls_base_* oob oob_tcp_disable_ipv4_family
	oob_tcp_disable_ipv6_family oob_tcp_dynamic_* oob_tcp_if_* oob_tcp_keepalive_* oob_tcp_max_recon_attempts oob_tcp_peer_* oob_tcp_rcvbuf
	oob_tcp_retry_delay oob_tcp_sndbuf oob_tcp_static_* plm plm_slurm_args plm_ssh_agent plm_ssh_args plm_ssh_assume_same_shell
	plm_ssh_chdir plm_ssh_daemonize_* plm_ssh_delay plm_ssh_disable_* plm_ssh_no_tree_spawn plm_ssh_num_concurrent plm_ssh_pass_*
	plm_ssh_priority prte_allocation_required prte_allowed_exit_without_sync prte_daemon_cores prte_default_* prte_execute_quiet
	prte_keep_fqdn_hostnames prte_launch_agent prte_local_tmpdir_base prte_max_vm_size prte_no_session_dirs prte_remote_tmpdir_base
	prte_report_child_jobs_separately prte_report_silent_errors prte_set_default_slots prte_show_resolved_nodenames
	prte_timeout_for_stack_trace prte_tmpdir_base ras ras_base_launch_orted_on_hn ras_base_multiplier ras_simulator_* ras_slurm_*
	rmaps rmaps_default_* hwloc_default_* rml_base_* routed_radix rtc rtc_* schizo state state_base_*`)

// HasSuccessor reports whether we know that something reads variable, to which key has moved.
func HasSuccessor(key, variable string) bool {
	name, toPRRTE := strings.CutPrefix(variable, "PRTE_MCA_")
	return !toPRRTE || renamed[key] != "" || MatchesAny(prrteNames, name) || strings.HasSuffix(name, "_base_verbose")
}

// removed holds names, and prefixes that end in _, that version 5 has under no name. Each has
// what takes its place, if anything does.
var removed = map[string]string{
	"btl_openib_":                     "InfiniBand and RoCE now go through pml = ucx",
	"btl_vader_single_copy_mechanism": "the smsc framework chooses the mechanism: smsc = cma, or smsc = ^cma,knem,xpmem for none",
	"btl_sm_single_copy_mechanism":    "the smsc framework chooses the mechanism: smsc = cma, or smsc = ^cma,knem,xpmem for none",
	"io_romio321_":                    "the component is now romio341",
	"rmaps_base_oversubscribe":        "set PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe",
	"rmaps_base_no_oversubscribe":     "set PRTE_MCA_rmaps_default_mapping_policy=:nooversubscribe",
	"hwloc_base_report_bindings":      "use mpirun --report-bindings",
	"orte_base_help_aggregate":        "its name is now opal_base_help_aggregate",
	"compress_":                       "", "crcp_": "", "crs_": "", "snapc_": "", "sstore_": "", "regx_": "", "rte_": "",
	"fcoll_two_phase_": "", "mtl_psm_": "", "osc_pt2pt_": "", "pml_yalla_": "",
}

// MovedValue respells a value for the variable that its name has moved to.
func MovedValue(variable, value string) string {
	switch variable {
	case MappingPolicy, BindingPolicy:
		return mpirun.Respell(value, 5)
	case "PRTE_MCA_plm":
		return launchersOfPRRTE(value)
	case "PRTE_MCA_oob_tcp_rcvbuf", "PRTE_MCA_oob_tcp_sndbuf":
		if size, err := scalar.Bytes(value); err == nil {
			return strconv.FormatInt(size, 10)
		}
	}
	return value
}

// launchersOfPRRTE puts ssh in place of rsh and isolated, since mpirun stops at one that it lacks.
func launchersOfPRRTE(value string) string {
	carets, names := CutCarets(value)
	words := SplitList(names)
	for i, word := range words {
		if word == "rsh" || word == "isolated" && carets == "" {
			words[i] = "ssh"
		}
	}
	return carets + strings.Join(words, ",")
}

// MovedTo returns the variable of PRRTE or PMIx that stands for key here, or "".
func (c *Catalog) MovedTo(key string) string {
	if _, gone := c.Removed(key); c.Major < 5 || gone || c.Find(key) != nil {
		return ""
	}
	if variable, ok := renamed[key]; ok {
		return variable
	}
	if rest, ok := strings.CutPrefix(key, "plm_rsh_"); ok {
		return "PRTE_MCA_plm_ssh_" + rest
	}
	switch framework, rest, _ := strings.Cut(key, "_"); {
	case framework == "orte":
		return "PRTE_MCA_prte_" + rest
	case slices.Contains(prteFrameworks, framework):
		return "PRTE_MCA_" + key
	case slices.Contains(pmixFrameworks, framework):
		return "PMIX_MCA_" + key
	}
	return ""
}

// Removed reports whether this version has dropped key, and what takes its place.
func (c *Catalog) Removed(key string) (instead string, gone bool) {
	if c.Major < 5 {
		return "", false
	}
	for old, instead := range removed {
		if key == old || strings.HasSuffix(old, "_") && strings.HasPrefix(key+"_", old) {
			return instead, true
		}
	}
	return "", false
}
