package convert

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mca/mca/internal/openmpi/mpirun"
	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/openmpi/rank"
	"github.com/mca/mca/internal/openmpi/source"
	"github.com/mca/mca/internal/printable"
)

// A successor is the setting that has, in version 5, the effect that an entry had in version 4.
type successor struct {
	// name is empty if there is no such setting.
	name, value string
	forPRRTE    bool
	// reason says why the value differs, or why there is no successor.
	reason string
}

func (s successor) String() string { return strings.TrimRight(s.name+" = "+s.value, " ") }

const displayVariable = params.PRRTEPrefix + "display"

// switchWords holds the switches of version 4 that became a word in one of PRRTE's lists.
var switchWords = []struct{ name, variable, word string }{
	{"rmaps_base_oversubscribe", params.MappingPolicy, "oversubscribe"},
	{"rmaps_base_no_oversubscribe", params.MappingPolicy, "nooversubscribe"},
	{"rmaps_base_no_schedule_local", params.MappingPolicy, "nolocal"},
	{"hwloc_base_use_hwthreads_as_cpus", params.MappingPolicy, "hwtcpus"},
	{"hwloc_base_report_bindings", displayVariable, "bind"},
	{"rmaps_base_display_map", displayVariable, "map"},
	{"orte_display_alloc", displayVariable, "allocation"},
	{"ras_base_display_alloc", displayVariable, "allocation"},
}

// successorOf needs the catalog of version 5 in r.
func successorOf(r *rank.Result, e *source.Entry) successor {
	for _, s := range switchWords {
		switch {
		case s.name != e.Key:
		case isOn(e):
			return launcherSuccessor(r, s.variable, "")
		default:
			return successor{reason: "it is off, as it is by default"}
		}
	}
	switch instead, removed := r.Catalog.Removed(e.Key); {
	case e.Key == "btl_vader_single_copy_mechanism":
		return singleCopySuccessor(r.Catalog, e)
	case e.Key == "orte_base_help_aggregate":
		return successor{name: "opal_base_help_aggregate", value: e.Intended}
	case strings.HasPrefix(e.Key, "btl_sm_"):
		return successor{reason: "version 4.1 ignores this name, and version 5 would apply it to what was called vader"}
	case removed:
		return successor{reason: cmp.Or(instead, "version 5 removed it")}
	case e.MovedTo != "" && !r.Catalog.PRRTEReads(e.Key, e.MovedTo):
		return successor{reason: "PRRTE has no parameter that is known to replace it"}
	case e.MovedTo != "":
		return launcherSuccessor(r, e.MovedTo, e.Intended)
	case e.Param.Kind == params.Filter:
		return listSuccessor(r.Catalog, e, e.Param.Name)
	case e.Key == "btl_base_include" || e.Key == "btl_base_exclude":
		return listSuccessor(r.Catalog, e, "btl")
	case e.Name != nil && (e.Name.Deprecated || strings.HasPrefix(e.Key, "btl_vader_")):
		return successor{name: e.Param.Name, value: e.Intended}
	}
	return successor{name: e.Key, value: e.Intended}
}

func isOn(e *source.Entry) bool {
	if e == nil {
		return false
	}
	on, _ := (&params.Param{Kind: params.Bool}).Read(e.Intended)
	return on == "true"
}

// launcherSuccessor returns the whole value of a variable that several of version 4's names go into.
func launcherSuccessor(r *rank.Result, variable, value string) successor {
	var words []string
	for _, s := range switchWords {
		if s.variable == variable && isOn(r.Outcomes[cmp.Or(r.Catalog.MovedTo(s.name), s.name)].Winner) && !slices.Contains(words, s.word) {
			words = append(words, s.word)
		}
	}
	switch variable {
	case displayVariable:
		value = strings.Join(words, ",")
	case params.MappingPolicy:
		value = mappingOf(r, words)
	default:
		value = params.MovedValue(variable, value)
	}
	return successor{name: strings.TrimPrefix(variable, params.PRRTEPrefix), value: value, forPRRTE: true}
}

func mappingOf(r *rank.Result, modifiers []string) string {
	mapping := mappingForBinding(r)
	if e := r.Outcomes[params.MappingPolicy].Winner; e != nil {
		mapping = params.MovedValue(params.MappingPolicy, e.Intended)
	}
	for _, modifier := range modifiers {
		if !slices.Contains(mpirun.ParsePolicy(mapping).Modifiers, modifier) {
			mapping += ":" + modifier
		}
	}
	return mapping
}

// mappingForBinding returns the mapping without which version 5 refuses the file's binding, or "".
func mappingForBinding(r *rank.Result) string {
	e := r.Outcomes[params.BindingPolicy].Winner
	if e == nil || r.Outcomes[params.MappingPolicy].Winner != nil {
		return ""
	}
	if level := mpirun.ParsePolicy(params.MovedValue(params.BindingPolicy, e.Intended)).Name; mpirun.IsAboveCore(level) {
		return level
	}
	return ""
}

func singleCopySuccessor(c *params.Catalog, e *source.Entry) successor {
	byNumber := map[string]string{"0": "xpmem", "1": "cma", "2": "knem", "3": "none", "4": "emulated"}
	mechanism := cmp.Or(byNumber[e.Intended], strings.ToLower(e.Intended))
	if mechanism != "none" && mechanism != "emulated" {
		return successor{name: "smsc", value: mechanism}
	}
	built := c.ComponentNames("smsc")
	if built == nil {
		return successor{reason: "this installation has no mechanism to turn off"}
	}
	return successor{name: "smsc", value: "^" + strings.Join(built, ",")}
}

// listSuccessor respells a list of a framework's components, and drops those that version 5 removed.
func listSuccessor(c *params.Catalog, e *source.Entry, framework string) successor {
	carets, names := params.CutCarets(e.Intended)
	excludes := carets != "" || e.Key == "btl_base_exclude"
	var kept, reasons []string
	for _, name := range params.SplitList(names) {
		switch instead, removed := c.Removed(framework + "_" + name); {
		case framework == "io" && name == "romio321":
			kept = append(kept, "romio341")
		case removed && excludes:
			reasons = append(reasons, "version 5 removed "+printable.Cut(name))
		case removed:
			reasons = append(reasons, strings.TrimSuffix("version 5 removed "+printable.Cut(name)+", and "+instead, ", and "))
		case framework == "btl" && name == "sm" && excludes:
			reasons = append(reasons, "sm was unused in version 4.1, and is now what was called vader")
		case !slices.Contains(kept, c.Unalias(framework, name)):
			kept = append(kept, c.Unalias(framework, name))
		}
	}
	s := successor{name: e.Key, value: carets + strings.Join(kept, ","), reason: strings.Join(reasons, "; ")}
	if kept == nil && reasons != nil {
		s.name = ""
	}
	return s
}
