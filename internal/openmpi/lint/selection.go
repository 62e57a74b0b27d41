package lint

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/openmpi/rank"
	"github.com/mca/mca/internal/openmpi/source"
)

// These rules judge the settings that together choose a job's components. A pml (point-to-point
// messaging layer) carries a job's messages. The usual one, ob1, sends them through the transports
// of the framework btl (byte transfer layer), which bml (btl management layer) assigns to peers.

// validWinner returns the entry that decides a parameter, unless there is none or its value has an error already.
func validWinner(r *rank.Result, name string) *source.Entry {
	if e := r.Winner(name); e != nil && Diagnose(r, e).Severity != config.SeverityError {
		return e
	}
	return nil
}

func usableComponents(r *rank.Result, framework string) []string {
	return slices.DeleteFunc(r.Catalog.ComponentNames(framework), func(name string) bool { return !r.Usable(framework, name) })
}

// adviseAllowing advises the list of e with the given components let through.
func adviseAllowing(e *source.Entry, components ...string) string {
	carets, list := params.CutCarets(e.Raw)
	names := params.SplitList(list)
	if carets == "" && e.Target() != "btl_base_exclude" {
		return "; write " + e.Spell(e.Key, strings.Join(append(components, names...), ","))
	}
	names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(components, name) })
	if len(names) == 0 {
		return "; remove this setting"
	}
	return "; write " + e.Spell(e.Key, carets+strings.Join(names, ","))
}

func bothInterfaceLists(r *rank.Result) (problems []config.Problem) {
	for _, p := range r.Catalog.Params {
		stem, ok := strings.CutSuffix(p.Name, "_if_exclude")
		if !ok || !r.Usable(p.Framework, p.Component) {
			continue
		}
		include, exclude := r.Winner(stem+"_if_include"), r.Winner(p.Name)
		// For btl/tcp even an empty list counts.
		if include == nil || exclude == nil || stem != "btl_tcp" && (include.Raw == "" || exclude.Raw == "") {
			continue
		}
		stronger, weaker := exclude, include
		if include.Rank < exclude.Rank {
			stronger, weaker = include, exclude
		}
		problems = append(problems, errorAt(stronger, "together with "+weaker.String()+" ("+placeOf(weaker, stronger)+") it makes Open MPI drop "+
			p.Framework+"/"+p.Component+"; set only one of the two")...)
	}
	return problems
}

// tiedPriorities judges the frameworks that choose one component by priorities that are parameters.
func tiedPriorities(r *rank.Result) (problems []config.Problem) {
	for _, framework := range strings.Fields(`atomic mtl plm pml shmem smsc spml sshmem`) {
		var best []string
		highest := 0
		for _, component := range usableComponents(r, framework) {
			switch priority, known := r.Priority(framework, component); {
			case !known:
			case best == nil || priority > highest:
				best, highest = []string{component}, priority
			case priority == highest:
				best = append(best, component)
			}
		}
		for _, component := range best {
			if e := validWinner(r, framework+"_"+component+"_priority"); e != nil && len(best) > 1 {
				problems = append(problems, warningAt(e, strings.Join(best, " and ")+" tie, so the order in which Open MPI was built decides; write "+
					e.Spell(e.Key, strconv.Itoa(highest+1))+" to make "+component+" win")...)
				break
			}
		}
	}
	return problems
}

func missingCollectives(r *rank.Result) []config.Problem {
	e := validWinner(r, "coll")
	missing := slices.DeleteFunc([]string{"basic", "libnbc"}, func(component string) bool { return r.Usable("coll", component) })
	if e == nil || len(missing) == 0 {
		return nil
	}
	return errorAt(e, "no job can start without "+strings.Join(missing, " and ")+", whose operations no other component has"+adviseAllowing(e, missing...))
}

// emptiedFramework asks for one component of each framework that every job selects from.
func emptiedFramework(r *rank.Result) (problems []config.Problem) {
	for _, framework := range []string{"accelerator", "shmem"} {
		if e := validWinner(r, framework); e != nil && r.Catalog.Components[framework] != nil && len(usableComponents(r, framework)) == 0 {
			problems = append(problems, errorAt(e, "it leaves no "+framework+" component, so no job can start; let one of these through: "+
				componentList(r.Catalog, framework))...)
		}
	}
	return problems
}

// onlyObserves reports whether a pml component carries no message, but wraps the one that wins.
func onlyObserves(component string) bool { return component == "monitoring" || component == "v" }

func longPMLList(r *rank.Result) []config.Problem {
	e := validWinner(r, "pml")
	filter := r.Catalog.ParseFilter("pml", r.Value("pml"))
	if e == nil || filter.Exclude || len(filter.Names) == 0 {
		return nil
	}
	first, carriers := filter.Names[0], slices.DeleteFunc(slices.Clone(filter.Names), onlyObserves)
	switch {
	case onlyObserves(first):
		observers := slices.DeleteFunc(filter.Names, func(name string) bool { return !onlyObserves(name) })
		return errorAt(e, "only the first name of a pml list can win, and "+first+" carries no message, so no job can start; write "+
			e.Spell(e.Key, cmp.Or(append(carriers, "ob1")...)+","+strings.Join(observers, ",")))
	case slices.ContainsFunc(carriers, func(name string) bool { return name != first }):
		return warningAt(e, "only the first name of a pml list can win, and the job fails if it cannot run; write "+
			e.Spell(e.Key, first)+", or exclude the unwanted ones with ^")
	}
	return nil
}

// possiblePMLs returns the pml components that can win, and the setting that last narrowed them.
func possiblePMLs(r *rank.Result) (possible []string, cause *source.Entry) {
	filter := r.Catalog.ParseFilter("pml", r.Value("pml"))
	listed := slices.DeleteFunc([]string{"ob1", "ucx", "cm"}, func(name string) bool { return !r.Catalog.Has("pml", name) || !filter.Allows(name) })
	if !filter.Exclude && len(filter.Names) > 0 {
		listed = filter.Names[:1]
	}
	cause = validWinner(r, "pml")
	for _, name := range listed {
		if priority, _ := r.Priority("pml", name); priority >= 0 {
			possible = append(possible, name)
		} else {
			cause = cmp.Or(validWinner(r, "pml_"+name+"_priority"), cause)
		}
	}
	return possible, cause
}

func ob1CanWin(r *rank.Result) bool {
	possible, _ := possiblePMLs(r)
	return slices.Contains(possible, "ob1")
}

func noPML(r *rank.Result) []config.Problem {
	if possible, cause := possiblePMLs(r); len(possible) == 0 && cause != nil {
		return errorAt(cause, "it leaves no pml that can win, so no job can start; let ob1 through, with a priority of 0 or more")
	}
	return nil
}

func ob1Dependencies(r *rank.Result) (problems []config.Problem) {
	for _, need := range []struct{ framework, component string }{{"bml", "r2"}, {"allocator", r.Value("pml_ob1_allocator")}} {
		if e := validWinner(r, need.framework); e != nil && !r.Usable(need.framework, need.component) && ob1CanWin(r) {
			problems = append(problems, errorAt(e, "without "+need.component+", pml/ob1 cannot start a job"+adviseAllowing(e, need.component))...)
		}
	}
	return problems
}

func ob1Transports(r *rank.Result) []config.Problem {
	if e := validWinner(r, r.ExcludedBy("btl", "self")); e != nil && ob1CanWin(r) {
		return errorAt(e, "without self a process cannot reach itself, so pml/ob1 aborts the job"+adviseAllowing(e, "self"))
	}
	// If ob1 is not alone, another pml may carry the job.
	pmls, _ := possiblePMLs(r)
	if e := validWinner(r, "btl"); e != nil && slices.Equal(pmls, []string{"ob1"}) && slices.Equal(usableComponents(r, "btl"), []string{"self"}) {
		return warningAt(e, "only self is left, so a job of more than one process aborts")
	}
	return nil
}

func smallEagerLimit(r *rank.Result) (problems []config.Problem) {
	largestHeader := 80
	if r.Catalog.Major < 5 {
		largestHeader = 56
	}
	least := strconv.Itoa(largestHeader)
	for _, component := range usableComponents(r, "btl") {
		e := validWinner(r, "btl_"+component+"_eager_limit")
		if e == nil || !slices.Contains([]string{"self", "sm", "tcp", "vader"}, component) || !ob1CanWin(r) {
			continue
		}
		if limit, err := strconv.Atoi(e.Used); err == nil && limit < largestHeader {
			problems = append(problems, errorAt(e, "pml/ob1 aborts the job if an eager limit is below "+least+" bytes; write at least "+e.Spell(e.Key, least))...)
		}
	}
	return problems
}
