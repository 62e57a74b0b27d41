package params

import (
	"path"
	"slices"
	"strings"

	"github.com/mca/mca/internal/settings/suggest"
)

// This file holds what a dump does not say about names, and suggests names for mistyped ones.

// The parameters that say which files Open MPI reads.
const (
	ParamFiles      = "mca_base_param_files"
	OldParamFiles   = "mca_param_files"
	TuneFiles       = "mca_base_envar_file_prefix"
	AggregateFiles  = "mca_base_param_file_prefix" // set by mpirun -am
	SearchPath      = "mca_base_param_file_path"
	ForcedPath      = "mca_base_param_file_path_force"
	QuietOverride   = "mca_base_suppress_override_warning"
	overrideSetting = "mca_base_override_param_file"
)

// ReadBeforeFiles reports whether Open MPI looks a parameter up before it has read any file.
func ReadBeforeFiles(name string) bool {
	return slices.Contains([]string{ParamFiles, TuneFiles, AggregateFiles, SearchPath, ForcedPath, QuietOverride, overrideSetting}, name)
}

var constants = strings.Fields(`*_major_version *_minor_version *_release_version btl_*_atomic_flags
	btl_openib_have_fork_support coll_sm_shared_mem_used_data coll_tuned_*_algorithm_count crs_none_priority
	io_romio*_configure_params io_romio*_version mpi_have_sparse_group_storage opal_built_with_*_support ` + overrideSetting)

// IsConstant reports whether a parameter only reports something, so that no setting changes it.
func IsConstant(name string) bool { return MatchesAny(constants, name) }

// MatchesAny reports whether name matches one of the patterns, which are those of [path.Match].
func MatchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, name)
		return matches
	})
}

// These names are valid although no dump has them: they are internal, or only a running job registers them.
var (
	unlisted = strings.Fields(`async_mpi_finalize async_mpi_init btl_base_thread_multiple_override btl_tcp_bandwidth_*
		btl_tcp_latency_* mca_base_env_list_internal mpool_base_default_hints mpool_base_default_priority ompi_display_comm
		opal_common_ofi_* opal_common_ucx_* ompi_stream_buffering shmem_RUNTIME_QUERY_hint shmem_base_RUNTIME_QUERY_hint`)
	unlistedBefore5 = strings.Fields(`btl_openib_ib_mtu crs_base_do_not_select dss_buffer_* ft_cr_enabled ompi_cr_verbose ompi_timing
		opal_cr_* orte_app_num orte_app_rank orte_cpu_model orte_cpu_type orte_data_server_verbose orte_do_not_barrier
		orte_ess_node_rank orte_hnp_uri orte_in_parallel_debugger orte_local_daemon_uri orte_num_nodes orte_num_restarts
		orte_precondition_transports orte_strip_prefix plm_base_node_regex_threshold pmix_server_* pmix_session_server
		pmix_system_server pmix_wait_for_server`)
	unlistedSince5 = strings.Fields(`opal_base_help_aggregate opal_event_base_verbose opal_event_external_include
		opal_event_include opal_event_verbose`)
)

// ValidUnlisted reports whether a key that the catalog lacks is valid all the same.
func (c *Catalog) ValidUnlisted(key string) bool {
	if framework, _, _ := strings.Cut(key, "_"); projectOf(framework) == "oshmem" || framework == "shmalloc" {
		return c.Names["memheap"] == nil // only the dump of oshmem_info could tell
	}
	ofVersion := unlistedSince5
	if c.Major < 5 {
		ofVersion = unlistedBefore5
	}
	valid := func(key string) bool { return MatchesAny(unlisted, key) || MatchesAny(ofVersion, key) }
	return valid(key) || valid("opal_"+key) || ReadBeforeFiles(key)
}

var frameworksByProject = map[string][]string{
	"opal": strings.Fields(`accelerator allocator backtrace btl compress crs dl event hwloc if installdirs mca
		memchecker memcpy memory mpool opal patcher pmix pstat rcache reachable shmem smsc threads timer`),
	"orte":   strings.Fields(`errmgr ess filem grpcomm iof odls oob orte plm ras regx rmaps rml routed rtc schizo snapc sstore state`),
	"oshmem": strings.Fields(`atomic memheap oshmem scoll spml sshmem`),
}

func projectOf(framework string) string {
	for project, frameworks := range frameworksByProject {
		if slices.Contains(frameworks, framework) {
			return project
		}
	}
	return "ompi"
}

// optionalComponents exist in some builds of Open MPI, so none of them is a typo for a similar name.
var optionalComponents = strings.Fields(`cuda hcoll mxm ofi openib portals4 psm psm2 pt2pt smcuda ucc uct ucx ugni usnic yalla`)

// IsOptional reports whether some builds of Open MPI have a component of this name.
func IsOptional(component string) bool { return slices.Contains(optionalComponents, component) }

// Hint returns the end of a message about an unknown key: what it may have been meant as, or "".
func (c *Catalog) Hint(key string) string {
	parts := strings.SplitN(strings.ToLower(key), "_", 3)
	if len(parts) == 3 && c.Components[parts[0]] != nil && !c.Has(parts[0], parts[1]) && slices.Contains(optionalComponents, parts[1]) {
		return ": this installation has no " + parts[0] + " component " + parts[1]
	}
	if IsConstant(key) {
		return ": it is a constant"
	}
	if near := c.nearestName(key); near != "" {
		return "; did you mean " + near + "?"
	}
	return ""
}

func (c *Catalog) nearestName(key string) string {
	if c.suggestions == nil {
		return ""
	}
	// Version 4.1 calls vader what version 5 calls sm.
	if rest, ok := strings.CutPrefix(key, "btl_sm_"); ok && c.Names["btl_vader_"+rest] != nil {
		return "btl_vader_" + rest
	}
	// The wrong project may be in front.
	first, rest, _ := strings.Cut(key, "_")
	if c.Names[rest] != nil && (first == "opal" || first == "ompi") {
		return rest
	}
	near := c.suggestions().Nearest(key)
	// One framework's name is no typo for another's.
	if c.Components[first] != nil && !strings.HasPrefix(near, first) {
		return ""
	}
	return near
}

// NearestComponent returns the component that a word of a framework's list may have been meant as, or "".
func (c *Catalog) NearestComponent(framework, word string) string {
	switch {
	case framework == "btl" && word == "sm" && c.Has(framework, "vader"):
		return "vader"
	case slices.Contains(optionalComponents, word):
		return ""
	}
	names := c.ComponentNames(framework)
	if c.Unalias(framework, "vader") != "vader" {
		names = append(names, "vader")
	}
	return suggest.New(names).Nearest(word)
}
