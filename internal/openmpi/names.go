package openmpi

import (
	"path"
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/printable"
)

// This file judges names.

// unlisted holds names, and with a final _ prefixes, that are valid although no dump has them:
// they are internal, or only a running job registers them.
var unlisted = strings.Fields(`async_mpi_finalize async_mpi_init btl_base_thread_multiple_override btl_tcp_bandwidth_
	btl_tcp_latency_ mca_base_env_list_internal mpool_base_default_hints mpool_base_default_priority ompi_display_comm
	opal_common_ofi_ opal_common_ucx_ ompi_stream_buffering shmem_RUNTIME_QUERY_hint shmem_base_RUNTIME_QUERY_hint`)

// unlistedBefore5 and unlistedSince5 add those of one version.
var (
	unlistedBefore5 = strings.Fields(`btl_openib_ib_mtu crs_base_do_not_select dss_buffer_ ft_cr_enabled ompi_cr_verbose ompi_timing
		opal_cr_ orte_app_num orte_app_rank orte_cpu_model orte_cpu_type orte_data_server_verbose orte_do_not_barrier
		orte_ess_node_rank orte_hnp_uri orte_in_parallel_debugger orte_local_daemon_uri orte_num_nodes orte_num_restarts
		orte_precondition_transports orte_strip_prefix plm_base_node_regex_threshold pmix_server_ pmix_session_server
		pmix_system_server pmix_wait_for_server`)
	unlistedSince5 = strings.Fields(`opal_base_help_aggregate opal_event_base_verbose opal_event_external_include
		opal_event_include opal_event_verbose`)
)

// constants holds patterns of the names that only report something. A dump does not mark them.
var constants = append(strings.Fields(`*_major_version *_minor_version *_release_version btl_*_atomic_flags
	btl_openib_have_fork_support coll_sm_shared_mem_used_data coll_tuned_*_algorithm_count crs_none_priority
	io_romio*_configure_params io_romio*_version mpi_have_sparse_group_storage opal_built_with_*_support`), overridePath)

func matchesAny(patterns []string, key string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, key)
		return matches
	})
}

// launcherNames are the starts of the variables that mpirun sets for the processes of a job.
var launcherNames = strings.Fields(`PREFIXES cpu_type ess initial_wdir mpi_oversubscribe num_procs orte_ pmix prte_`)

func listedIn(patterns []string, key string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return key == pattern || strings.HasSuffix(pattern, "_") && strings.HasPrefix(key, pattern)
	})
}

// fromLauncher reports whether a variable is none of the user's doing.
func (l *load) fromLauncher(key string) bool {
	if strings.HasPrefix(key, "SOURCE_") {
		return true
	}
	// Slurm, like a careful site, sets a moved name under both prefixes.
	if _, both := l.environ[l.movedTo(key)]; both && l.movedTo(key) != "" {
		return true
	}
	return l.inJob() && l.find(key) == nil && slices.ContainsFunc(launcherNames, func(start string) bool { return strings.HasPrefix(key, start) })
}

func (l *load) inJob() bool { return l.environ["OMPI_COMM_WORLD_RANK"] != "" }

// vouchedFor reports whether a name that the catalog lacks is valid all the same.
func (l *load) vouchedFor(key string) bool {
	framework, _, _ := strings.Cut(key, "_")
	if slices.Contains(oshmemFrameworks, framework) || framework == "shmalloc" {
		return l.names["memheap"] == nil || l.allowed(key)
	}
	ofVersion := unlistedSince5
	if l.major < 5 {
		ofVersion = unlistedBefore5
	}
	valid := func(key string) bool { return listedIn(unlisted, key) || listedIn(ofVersion, key) }
	return l.allowed(key) || valid(key) || valid("opal_"+key) || slices.Contains(readFirst, key)
}

// judgeName reports what is wrong with e's name, and returns whether it is unknown.
func (l *load) judgeName(e *entry) bool {
	advice := ""
	switch {
	case e.name == nil && l.vouchedFor(e.key):
		return false
	case e.name == nil:
		l.report(config.SeverityWarning, e.key, e.origin, l.unknown(e))
		return true
	case e.constant():
		advice = "it is a constant, which no setting changes"
	case !e.name.deprecated || e.tooLate():
	case e.name.text == oldParamFiles:
		advice = "under this old name its files rank below the usual ones; write " + e.written(paramFiles, printable.Excerpt(e.clean))
	case e.name.text == e.subject():
		advice = "the parameter is deprecated, and a later version may drop it"
	default:
		advice = "the name is deprecated; write " + e.renamed(e.subject(), e.name.param)
	}
	if advice != "" {
		l.warn(e, advice)
	}
	return false
}

// unknown words the finding for a name that Open MPI ignores.
func (l *load) unknown(e *entry) string {
	key, value := printable.Cut(e.key), printable.Excerpt(e.clean)
	if instead, gone := l.removal(e.key); gone {
		return strings.TrimSuffix("version 5 removed "+key+", and ignores it; "+instead, "; ")
	}
	_, passed := l.exports[e.moved]
	switch variable := printable.Cut(e.moved); {
	case variable == "":
	case !survives(e.key, variable):
		return "version 5 moved the launcher's settings to PRTE_MCA_, where " + key + " has no known successor; see prte_info --all"
	case e.ours && passed:
		return "version 5 moved " + key + " out of the library, so it is passed on, unchecked, as " + variable
	case e.ours:
		return "version 5 moved " + key + " to " + variable + ", and it is not passed on" + l.whyHeldBack(e)
	default:
		return "version 5 moved " + key + " out of the library; set " + variable + "=" + shellWord(movedValue(e.moved, value))
	}
	start := config.ErrUnknown.Error() + " " + key + ", which Open MPI ignores"
	plain := strings.NewReplacer("-", "_", ".", "_").Replace(e.key)
	pasted := len(plain) > len(variablePrefix) && strings.EqualFold(plain[:len(variablePrefix)], variablePrefix)
	if pasted {
		plain = plain[len(variablePrefix):]
	}
	n, side := l.findLoosely(plain)
	switch {
	case side == "exclude":
		return start + "; write " + e.written(n.text, "^"+strings.TrimLeft(value, "^"))
	case n != nil && pasted:
		return start + ": " + variablePrefix + " belongs only once, before a variable; write " + e.renamed(n.text, n.param)
	case n != nil && side == "" && plain == e.key:
		return start + ": the letter case matters; write " + e.renamed(n.text, n.param)
	case n != nil:
		return start + "; write " + e.renamed(n.text, n.param)
	}
	return start + l.hint(plain)
}

func (l *load) whyHeldBack(e *entry) string {
	if _, set := l.environ[e.moved]; set {
		return ", since that is set already"
	} else if winner := l.outcomes[e.subject()].winner; winner != e && winner != nil {
		return ", since " + placeFrom(e, winner) + " outranks it"
	}
	return ""
}

// hint says what a name that is no spelling of a real one may have been meant as.
func (l *load) hint(key string) string {
	parts := strings.SplitN(strings.ToLower(key), "_", 3)
	absent := len(parts) == 3 && l.components[parts[0]] != nil && !l.has(parts[0], parts[1]) && slices.Contains(otherComponents, parts[1])
	if absent {
		return ": this installation has no " + parts[0] + " component " + parts[1]
	}
	if matchesAny(constants, key) {
		return ": it is a constant"
	}
	if near := l.nearest(key); near != "" {
		return "; did you mean " + near + "?"
	}
	return ""
}

func (c *Catalog) nearest(key string) string {
	if c.suggestions == nil {
		return ""
	}
	// Version 4.1 calls vader what version 5 calls sm.
	if rest, ok := strings.CutPrefix(key, "btl_sm_"); ok && c.names["btl_vader_"+rest] != nil {
		return "btl_vader_" + rest
	}
	// The wrong project may be in front.
	if project, rest, _ := strings.Cut(key, "_"); c.names[rest] != nil && (project == "opal" || project == "ompi") {
		return rest
	}
	near := c.suggestions().Nearest(key)
	// One framework's name is no slip for another's.
	if framework, _, _ := strings.Cut(key, "_"); c.components[framework] != nil && !strings.HasPrefix(near, framework) {
		return ""
	}
	return near
}
