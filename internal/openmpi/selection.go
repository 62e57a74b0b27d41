package openmpi

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/printable"
)

// This file judges the settings that together choose the components.

// sound returns the entry that decides a parameter, unless there is none or it has an error already.
func (l *load) sound(key string) *entry {
	if e := l.winnerOf(key); e != nil && e.verdict.severity != config.SeverityError {
		return e
	}
	return nil
}

func (l *load) judgeSelection() {
	for _, p := range l.params {
		if e := l.sound(p.name); e != nil && p.kind == kindFilter {
			l.judgeExclusions(p.name, e)
		}
	}
	l.judgeLateLists()
	l.judgeInterfaces()
	l.judgeTies()
	l.judgeCollectives()
	l.judgeEmptied()
	if pmls := l.judgePML(); slices.Contains(pmls, "ob1") {
		l.judgeTransports(len(pmls) == 1)
	}
}

func (l *load) judgeExclusions(framework string, e *entry) {
	filter := l.filterOf(framework, e.raw)
	// In a job, the list of pmix is mpirun's.
	if !filter.Exclude && len(filter.Names) > 0 || framework == "pmix" && l.inJob() {
		return
	}
	if lacking := l.lacking(framework, filter); len(lacking) > 0 {
		message := "this installation has no " + framework + " component " + quoted(lacking) + " to exclude"
		if near := l.nearestComponent(framework, strings.TrimSpace(lacking[0])); near != "" && filter.Allows(l.unalias(framework, near)) {
			message += ", so " + near + " stays; did you mean that?"
		}
		l.warn(e, message)
	}
	for _, weaker := range l.outcomes[framework].entries {
		other := l.filterOf(framework, weaker.raw)
		if weaker.rank <= e.rank || !other.Exclude || e.rank == rankOverride {
			continue
		}
		back := slices.DeleteFunc(l.componentNames(framework), func(name string) bool { return other.Allows(name) || !filter.Allows(name) })
		if len(back) > 0 {
			l.warn(e, "it replaces the whole list of "+weaker.origin.String()+", and so brings back "+strings.Join(back, ", ")+
				"; to keep that out, write "+e.written(e.key, printable.Excerpt("^"+strings.Join(append(filter.Names, back...), ","))))
		}
		return
	}
}

// quoted shows the first few of a list's names.
func quoted(names []string) string {
	var shown []string
	for _, name := range names[:min(len(names), 5)] {
		shown = append(shown, printable.Quote(name))
	}
	return strings.Join(shown, " or ")
}

func (l *load) judgeLateLists() {
	for _, key := range []string{"btl_base_include", "btl_base_exclude"} {
		if e := l.sound(key); e != nil {
			if lacking := l.lacking("btl", config.Filter{Names: splitList(e.raw)}); len(lacking) > 0 {
				l.warn(e, "this list takes only exact names, and Open MPI ignores "+printable.Quote(lacking[0])+
					"; it has "+orNone(l.componentNames("btl")))
			}
		}
	}
	if e := l.sound("btl_base_exclude"); e != nil && e.raw != "" && l.value("btl_base_include") != "" {
		l.warn(e, "it has no effect beside btl_base_include")
	}
}

func (l *load) judgeInterfaces() {
	for _, p := range l.params {
		stem, ok := strings.CutSuffix(p.name, "_if_exclude")
		if !ok {
			continue
		}
		include, exclude := l.winnerOf(stem+"_if_include"), l.winnerOf(p.name)
		// For btl/tcp even an empty list counts.
		if include == nil || exclude == nil || stem != "btl_tcp" && (include.raw == "" || exclude.raw == "") {
			continue
		}
		stronger, weaker := exclude, include
		if include.rank < exclude.rank {
			stronger, weaker = include, exclude
		}
		if l.usable(p.framework, p.component) {
			l.fault(stronger, "together with "+weaker.String()+" ("+placeFrom(stronger, weaker)+") it makes Open MPI drop "+
				p.framework+"/"+p.component+"; set only one of the two")
		}
	}
}

// singleWinner holds the frameworks that choose one component by the priorities that are parameters.
var singleWinner = strings.Fields(`atomic mtl plm pml shmem smsc spml sshmem`)

func (l *load) judgeTies() {
	for _, framework := range singleWinner {
		var best []string
		highest := 0
		for _, component := range l.componentNames(framework) {
			switch priority, known := l.priority(framework, component); {
			case !known || !l.usable(framework, component):
			case best == nil || priority > highest:
				best, highest = []string{component}, priority
			case priority == highest:
				best = append(best, component)
			}
		}
		for _, component := range best {
			if e := l.sound(framework + "_" + component + "_priority"); e != nil && len(best) > 1 {
				l.warn(e, strings.Join(best, " and ")+" tie, so the order in which Open MPI was built decides; write "+
					e.written(e.key, strconv.Itoa(highest+1))+" to make "+component+" win")
				break
			}
		}
	}
}

// judgeCollectives asks for the two components that alone offer some operations.
func (l *load) judgeCollectives() {
	e := l.sound("coll")
	missing := slices.DeleteFunc([]string{"basic", "libnbc"}, func(component string) bool { return l.usable("coll", component) })
	if e != nil && len(missing) > 0 {
		l.fault(e, "no job can start without "+strings.Join(missing, " and ")+", whose operations no other component has"+l.readmit(e, missing...))
	}
}

// judgeEmptied asks for one component of each framework that every job selects from.
func (l *load) judgeEmptied() {
	for _, framework := range []string{"accelerator", "shmem"} {
		names := l.componentNames(framework)
		if e := l.sound(framework); e != nil && len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return l.usable(framework, name) }) {
			l.fault(e, "it leaves no "+framework+" component, so no job can start; let one of these through: "+orNone(names))
		}
	}
}

// readmit advises the list of e with the given components let through.
func (l *load) readmit(e *entry, components ...string) string {
	mark := e.raw[:len(e.raw)-len(strings.TrimLeft(e.raw, "^"))]
	names := splitList(e.raw[len(mark):])
	if mark == "" && e.subject() != "btl_base_exclude" {
		names = append(components, names...)
	} else if names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(components, name) }); len(names) == 0 {
		return "; remove this setting"
	}
	return "; write " + e.written(e.key, printable.Excerpt(mark+strings.Join(names, ",")))
}

// watchesPML reports whether a pml component only watches the one that wins.
func watchesPML(component string) bool { return component == "monitoring" || component == "v" }

// judgePML returns the pml components that can win.
func (l *load) judgePML() []string {
	list := l.sound("pml")
	filter := l.filterOf("pml", l.value("pml"))
	candidates := slices.DeleteFunc([]string{"ob1", "ucx", "cm"}, func(name string) bool { return !l.has("pml", name) || !filter.Allows(name) })
	if !filter.Exclude && len(filter.Names) > 0 {
		candidates = slices.Clone(filter.Names[:1])
		carriers := slices.DeleteFunc(slices.Clone(filter.Names), watchesPML)
		switch {
		case list == nil:
		case watchesPML(candidates[0]):
			names := append([]string{append(carriers, "ob1")[0]}, slices.DeleteFunc(filter.Names, func(name string) bool { return !watchesPML(name) })...)
			l.fault(list, "only the first name of a pml list can win, and "+candidates[0]+" carries no message, so no job can start; write "+
				list.written(list.key, printable.Excerpt(strings.Join(names, ","))))
		case slices.ContainsFunc(carriers, func(name string) bool { return name != candidates[0] }):
			l.warn(list, "only the first name of a pml list can win, and the job fails if it cannot run; write "+
				list.written(list.key, candidates[0])+", or exclude the unwanted ones with ^")
		}
	}
	cause := list
	candidates = slices.DeleteFunc(candidates, func(name string) bool {
		priority, _ := l.priority("pml", name)
		if priority < 0 {
			cause = cmp.Or(l.sound("pml_"+name+"_priority"), cause)
		}
		return priority < 0
	})
	if len(candidates) == 0 && cause != nil {
		l.fault(cause, "it leaves no pml that can win, so no job can start; let ob1 through, with a priority of 0 or more")
	}
	return candidates
}

// judgeTransports checks what pml/ob1 needs. If it is not alone, another pml may carry the job.
func (l *load) judgeTransports(alone bool) {
	if e := l.sound("bml"); e != nil && !l.usable("bml", "r2") {
		l.fault(e, "without r2, pml/ob1 cannot start a job"+l.readmit(e, "r2"))
	}
	if e, needed := l.sound("allocator"), l.value("pml_ob1_allocator"); e != nil && !l.usable("allocator", needed) {
		l.fault(e, "without "+needed+", pml/ob1 cannot start a job"+l.readmit(e, needed))
	}
	usable := slices.DeleteFunc(l.componentNames("btl"), func(name string) bool { return !l.usable("btl", name) })
	if e := l.sound(l.barrier("btl", "self")); e != nil && l.has("btl", "self") {
		l.fault(e, "without self a process cannot reach itself, so pml/ob1 aborts the job"+l.readmit(e, "self"))
	} else if e := l.sound("btl"); e != nil && alone && slices.Equal(usable, []string{"self"}) {
		l.warn(e, "only self is left, so a job of more than one process aborts")
	}
	// The least is the size of ob1's largest header.
	least := 80
	if l.major < 5 {
		least = 56
	}
	for _, component := range usable {
		e := l.sound("btl_" + component + "_eager_limit")
		if e == nil || !slices.Contains([]string{"self", "sm", "tcp", "vader"}, component) {
			continue
		}
		if limit, err := strconv.Atoi(e.verdict.used); err == nil && limit < least {
			l.fault(e, "pml/ob1 aborts the job if an eager limit is below "+strconv.Itoa(least)+" bytes; write at least "+
				e.written(e.key, strconv.Itoa(least)))
		}
	}
}
