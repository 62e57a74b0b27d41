package lint

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/mpirun"
	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/openmpi/rank"
	"github.com/mca/mca/internal/openmpi/source"
	"github.com/mca/mca/internal/printable"
)

// These rules judge how mpirun is told to map processes to hardware, to number them and to bind them.

var (
	steps = []mpirun.Placement{mpirun.Mapping, mpirun.Ranking, mpirun.Binding}
	// policyParams holds each step's parameter in version 4, and policyVariables its names in version 5.
	policyParams = map[mpirun.Placement]string{
		mpirun.Mapping: "rmaps_base_mapping_policy", mpirun.Ranking: "rmaps_base_ranking_policy", mpirun.Binding: "hwloc_base_binding_policy",
	}
	policyVariables = map[mpirun.Placement][]string{
		mpirun.Mapping: {params.MappingPolicy, "PRTE_MCA_mapby", "PRTE_MCA_map_by"},
		mpirun.Ranking: {params.RankingPolicy, "PRTE_MCA_rankby", "PRTE_MCA_rank_by"},
		mpirun.Binding: {params.BindingPolicy, "PRTE_MCA_bindto", "PRTE_MCA_bind_to"},
	}
)

// policyParam returns the setting that gives a step its default, or nil.
func policyParam(r *rank.Result, step mpirun.Placement) *source.Entry {
	return launcherSetting(r, policyParams[step], policyVariables[step]...)
}

// launcherSetting returns the winner of a parameter of mpirun, by its name in version 4 and its variables in 5.
// It returns nil if there is none, or if its value has an error already.
func launcherSetting(r *rank.Result, name string, variables ...string) *source.Entry {
	if r.Catalog.Major < 5 {
		return validWinner(r, name)
	}
	if e := r.Sources.LauncherWinner(variables...); e != nil && wrongLauncherValue(r, e) == nil {
		return e
	}
	return nil
}

// policyFlag returns the first program's flag for a step, if its value is known.
func policyFlag(r *rank.Result, step mpirun.Placement) (mpirun.Option, mpirun.Policy, bool) {
	flags := r.Sources.Command.Find(string(step))
	if len(flags) != 1 || !mpirun.Known(flags[0].Value()) {
		return mpirun.Option{}, mpirun.Policy{}, false
	}
	return flags[0], mpirun.ParsePolicy(flags[0].Value()), true
}

func wrongPolicyFlag(r *rank.Result) (problems []config.Problem) {
	for _, o := range r.Sources.Command.Options {
		if fault := flagPolicyFault(o, r.Catalog.Major); fault != "" {
			advice := advisePolicy(mpirun.Placement(o.Name), o.Value(), r.Catalog.Major, func(right string) string {
				return "--" + o.Name + " " + printable.ShellWord(right)
			})
			problems = append(problems, flagError(r, o, "mpirun "+fault+advice)...)
		}
	}
	return problems
}

// flagPolicyFault is policyFault for any flag.
func flagPolicyFault(o mpirun.Option, major int) string {
	step, value := mpirun.Placement(o.Name), o.Value()
	if !slices.Contains(steps, step) || !mpirun.Known(value) || value == "" {
		return ""
	}
	// On its command line, version 5 still takes socket for package.
	if major >= 5 {
		value = strings.Replace(strings.ToLower(value), "socket", "package", 1)
	}
	return policyFault(step, value, major)
}

func wrongPolicyParam(r *rank.Result) (problems []config.Problem) {
	for _, step := range steps {
		e := policyParam(r, step)
		// In version 4 the flag replaces the parameter before that is read.
		if e == nil || e.Raw == "" || r.Catalog.Major < 5 && (r.Sources.Command.Partial || r.Sources.Command.Find(string(step)) != nil) {
			continue
		}
		if fault := policyFault(step, e.Raw, r.Catalog.Major); fault != "" {
			advice := advisePolicy(step, e.Raw, r.Catalog.Major, func(right string) string { return e.Spell(e.Key, right) })
			problems = append(problems, errorAt(e, "mpirun "+fault+advice)...)
		}
	}
	return problems
}

// policyFault returns what a version's mpirun does with a wrong policy, or "".
func policyFault(step mpirun.Placement, value string, major int) string {
	p, words := mpirun.ParsePolicy(value), mpirun.VocabularyOf(step, major)
	_, countErr := strconv.Atoi(p.Count)
	switch {
	case !words.Accepts(words.Names, p.Name):
		return "refuses the policy " + printable.Quote(p.Name)
	case p.Name == "ppr" && (countErr != nil || p.Object == ""):
		return "refuses this pattern, which must be ppr:COUNT:OBJECT"
	case p.Name == "ppr" && (!words.Accepts(words.Objects, p.Object) || strings.Contains(p.Object, ",")):
		return "refuses the object " + printable.Quote(p.Object)
	case major >= 5 && p.Comma:
		return "refuses a comma between modifiers, or ignores what follows it"
	// Version 4 ignores an unknown modifier of ppr, and whatever a colon joins to a number.
	case major < 5 && p.Name == "ppr":
		return ""
	case major < 5 && p.Colon:
		if step == mpirun.Mapping && !strings.Contains(strings.ToLower(value), "pe=") {
			return "refuses a colon between modifiers"
		}
		return ""
	}
	for _, modifier := range p.Modifiers {
		if !words.Accepts(words.Modifiers, modifier) {
			return "refuses the modifier " + printable.Quote(modifier)
		}
	}
	return ""
}

func advisePolicy(step mpirun.Placement, value string, major int, spell func(string) string) string {
	for _, right := range []string{mpirun.Respell(value, major), "slot:" + value} {
		if len(right) < 100 && policyFault(step, right, major) == "" {
			return "; write " + spell(right)
		}
	}
	words := mpirun.VocabularyOf(step, major)
	advice := "; this version has " + strings.Join(words.Names, ", ")
	if len(words.Modifiers) > 0 && strings.Contains(value, ":") {
		advice += ", with the modifiers " + strings.Join(words.Modifiers, ", ")
	}
	return advice
}

// processorsAgainstBinding: the modifier PE binds each process to that many processors, so it allows no other binding.
func processorsAgainstBinding(r *rank.Result) []config.Problem {
	_, mapping, _ := policyFlag(r, mpirun.Mapping)
	flag, binding, given := policyFlag(r, mpirun.Binding)
	if !given || mapping.Processors() == 0 || !mpirun.IsAboveCore(binding.Name) && (binding.Name != "none" || r.Catalog.Major < 5) {
		return nil
	}
	return flagError(r, flag, "mpirun refuses it beside the PE of --map-by, which binds to cores; write --bind-to core, or remove the PE")
}

// processorsInOneCore: a core cannot give a process several processors, unless its hardware threads count as those.
func processorsInOneCore(r *rank.Result) []config.Problem {
	flag, mapping, _ := policyFlag(r, mpirun.Mapping)
	countsThreads := r.Sources.Command.Partial || r.Sources.Command.Find("use-hwthread-cpus") != nil ||
		strings.Contains(strings.ToLower(flag.Value()), "hwt") || r.Value("hwloc_base_use_hwthreads_as_cpus") == "true"
	if _, binding, _ := policyFlag(r, mpirun.Binding); binding.Name == "hwthread" {
		countsThreads = true
	}
	if mapping.Processors() < 2 || mapping.Name != "hwthread" && (mapping.Name != "core" || countsThreads) {
		return nil
	}
	return flagError(r, flag, "mpirun refuses to fit several processors into one "+mapping.Name+"; write --map-by slot:PE="+strconv.Itoa(mapping.Processors()))
}

// bindingAboveMapping: version 5 binds a process only within the object that it was mapped to.
func bindingAboveMapping(r *rank.Result) []config.Problem {
	_, mapping, _ := policyFlag(r, mpirun.Mapping)
	flag, binding, _ := policyFlag(r, mpirun.Binding)
	level := mapping.Level()
	if mapping.Processors() > 0 || level != "core" && level != "hwthread" || !mpirun.IsAboveCore(binding.Name) {
		return nil
	}
	return flagError(r, flag, "mpirun refuses to bind to more than the "+level+" of --map-by; write --map-by "+binding.Name+", or --bind-to "+level)
}

// defaultBindingAboveCore: version 5 maps small jobs by core, whatever the parameter for binding says.
func defaultBindingAboveCore(r *rank.Result) []config.Problem {
	e, command := policyParam(r, mpirun.Binding), r.Sources.Command
	if e == nil || policyParam(r, mpirun.Mapping) != nil || command.Find("map-by", "bind-to", "N", "npernode", "npersocket") != nil {
		return nil
	}
	if level := mpirun.ParsePolicy(e.Raw).Name; level == "package" || level == "numa" {
		return warningAt(e, "mpirun maps a job of one or two processes by core, and then refuses this binding; also set "+params.MappingPolicy+"="+level)
	}
	return nil
}

// twoMappings: version 5 turns the flags that count processes into a mapping, and takes only one.
func twoMappings(r *rank.Result) []config.Problem {
	counts := r.Sources.Command.Find("N", "npernode", "npersocket")
	flag, mapping, given := policyFlag(r, mpirun.Mapping)
	if !given || mapping.Name == "" || counts == nil {
		return nil
	}
	return flagError(r, flag, "mpirun refuses it beside "+counts[0].Written.Text+", which is a mapping too; write only --map-by ppr:COUNT:OBJECT")
}

func oversubscribedAndNot(r *rank.Result) []config.Problem {
	flag, mapping, _ := policyFlag(r, mpirun.Mapping)
	if mapping.Name == "ppr" || !slices.Contains(mapping.Modifiers, "nooversubscribe") || r.Sources.Command.Find("oversubscribe") == nil {
		return nil
	}
	return flagError(r, flag, "mpirun refuses it beside --oversubscribe; give only one of the two")
}
