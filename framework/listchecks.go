package framework

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/resolve"
)

// listChecks finds, without opening anything, a selection that cannot work or is not what the user meant.
func (r *registry) listChecks(f *frameworkEntry) []config.Check {
	allowsSome := func(s *config.Snapshot) bool {
		return slices.ContainsFunc(f.entriesUnder(s, nil), func(c *componentEntry) bool { return f.list.Get(s).Allows(c.listName) })
	}
	checks := []config.Check{
		config.NewCheck(func(s *config.Snapshot) error { return r.checkReady(f, s) }, f.list, r.checkpointOnly),
		config.NewCheck(func(s *config.Snapshot) error { return f.checkInstances(s, false) }, f.list),
		config.NewCheck(func(s *config.Snapshot) error { return f.checkInstances(s, true) }, f.list).AsWarning(),
	}
	if !f.many {
		checks = append(checks, config.NewCheck(func(s *config.Snapshot) error { return r.checkOrder(f, s) }, f.list).AsWarning())
	}
	for _, expected := range f.expected {
		checks = append(checks, config.NewCheck(func(s *config.Snapshot) error {
			if f.list.Get(s).Allows(expected.component) || !allowsSome(s) {
				return nil
			}
			return fmt.Errorf("the %s list leaves out %s: %s", f.name, expected.component, expected.consequence)
		}, f.list).AsWarning())
	}
	if f.optional || f.ordered {
		return checks
	}
	none := errors.New("no " + f.name + " component is left, and the program needs one")
	byList := config.NewCheck(func(s *config.Snapshot) error {
		if allowsSome(s) || f.checkInstances(s, false) != nil {
			return nil
		}
		return none
	}, f.list)
	// A named component's priority is left out, or the check would run for each of its instances.
	unnamed := slices.DeleteFunc(slices.Clone(f.components), func(c *componentEntry) bool { return c.named })
	byOthers := resolve.NewCheckOf(func(s *resolve.Snapshot) error {
		next := (*config.Snapshot)(s)
		if !allowsSome(next) || len(r.candidates(f.entriesUnder(next, nil), next)) > 0 {
			return nil
		}
		return none
	}, append(f.selectors(unnamed), param.Of(r.checkpointOnly)))
	return append(checks, byList, config.Check(byOthers))
}

func (r *registry) checkReady(f *frameworkEntry, s *config.Snapshot) error {
	for _, c := range f.components {
		if r.checkpointOnly.Get(s) && !c.checkpointReady && c.placeInList(s) >= 0 {
			return fmt.Errorf("the %s list names %s, which is not checkpoint-ready", f.name, c.name)
		}
	}
	return nil
}

// checkInstances finds an instance that the list includes, or else excludes, and that no table makes.
func (f *frameworkEntry) checkInstances(s *config.Snapshot, excluded bool) error {
	list := f.list.Get(s)
	if list.Exclude != excluded || !slices.ContainsFunc(list.Names, func(name string) bool { return strings.Contains(name, "/") }) {
		return nil
	}
	existing := map[string]bool{}
	for _, c := range f.entriesUnder(s, nil) {
		existing[c.listName] = true
	}
	for _, name := range list.Names {
		component, instance, isInstance := strings.Cut(name, "/")
		isNamed := slices.ContainsFunc(f.components, func(c *componentEntry) bool { return c.named && c.name == component })
		if isInstance && isNamed && !existing[name] {
			return fmt.Errorf("the %s list names %s, but no file has the table [%s.%s.%s]", f.name, name, f.name, component, instance)
		}
	}
	return nil
}

// checkOrder warns someone who takes an include list for an order of preference.
func (r *registry) checkOrder(f *frameworkEntry, s *config.Snapshot) error {
	candidates := r.candidates(f.entriesUnder(s, nil), s)
	for i := 1; i < len(candidates); i++ {
		if first, second := candidates[i-1], candidates[i]; first.placeInList(s) > second.placeInList(s) {
			const format = "%s is tried before %s: priorities decide that, and not the order of the list; to prefer %[2]s, set %s above %d"
			return fmt.Errorf(format, first.listName, second.listName, second.priority.Info.Name, first.priorityIn(s))
		}
	}
	return nil
}
