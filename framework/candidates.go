package framework

import (
	"cmp"
	"slices"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/resolve"
)

// entriesUnder returns the framework's components under some settings, with a named one replaced by
// its instances. It takes over the entries of those instances that are among previous.
func (f *frameworkEntry) entriesUnder(s *config.Snapshot, previous []*componentEntry) []*componentEntry {
	existing := map[*param.Instance]*componentEntry{}
	for _, c := range previous {
		existing[c.instance] = c
	}
	var entries []*componentEntry
	for _, c := range f.components {
		instances := resolved(s).Instances(c.prefix())
		if len(instances) == 0 {
			entries = append(entries, c)
		}
		for _, instance := range instances {
			if existing[instance] == nil {
				existing[instance] = c.newInstance(instance)
			}
			entries = append(entries, existing[instance])
		}
	}
	return entries
}

func (c *componentEntry) newInstance(instance *param.Instance) *componentEntry {
	copies := func(params []*param.Declaration) (own []*param.Declaration) {
		for _, d := range params {
			own = append(own, instance.Copy(d))
		}
		return own
	}
	entry := *c
	entry.instance, entry.listName = instance, c.name+"/"+instance.Name
	entry.params = dependencies{copies(c.params.reopening), copies(c.params.live)}
	entry.priority, entry.verbose = instance.Copy(c.priority), instance.Copy(c.verbose)
	if c.retries() {
		entry.retryFirst, entry.retryMost = instance.Copy(c.retryFirst), instance.Copy(c.retryMost)
	}
	entry.info.Instance, entry.info.Params = instance.Name, nil
	for _, d := range entry.params.all() {
		if d.Template != nil && !d.Unlisted {
			entry.info.Params = append(entry.info.Params, d.Info.Name)
		}
	}
	return &entry
}

func (c *componentEntry) priorityIn(s *config.Snapshot) int {
	return resolve.Value[int](resolved(s), c.priority)
}

// An exclusion is why the settings rule a component out.
type exclusion struct {
	setting *param.Declaration
	effect  string // completes "name = value ..."
}

// exclusionOf returns nil for a component that the settings allow.
func (r *registry) exclusionOf(c *componentEntry, s *config.Snapshot) *exclusion {
	if r.checkpointOnly.Get(s) && !c.checkpointReady && c.ownExclusion(s) == nil {
		return &exclusion{param.Of(r.checkpointOnly), "rules out what is not checkpoint-ready"}
	}
	return c.ownExclusion(s)
}

// ownExclusion looks only at the settings of the component's framework.
func (c *componentEntry) ownExclusion(s *config.Snapshot) *exclusion {
	list := c.framework.list
	switch {
	case !list.Get(s).Allows(c.listName):
		return &exclusion{param.Of(list), "leaves it out"}
	case c.priorityIn(s) < 0:
		return &exclusion{c.priority, "is negative"}
	case c.onRequest && c.placeInList(s) < 0:
		return &exclusion{param.Of(list), "does not ask for it, and it is selected only on request"}
	}
	return nil
}

// placeInList returns where an include list names the component, or -1.
func (c *componentEntry) placeInList(s *config.Snapshot) int {
	list := c.framework.list.Get(s)
	if list.Exclude {
		return -1
	}
	if at := slices.Index(list.Names, c.listName); at >= 0 {
		return at
	}
	return slices.Index(list.Names, c.name)
}

// candidates returns those of a framework's entries that the settings allow, in the order in which they are tried.
func (r *registry) candidates(entries []*componentEntry, s *config.Snapshot) []*componentEntry {
	return slices.DeleteFunc(inOrder(entries, s), func(c *componentEntry) bool { return r.exclusionOf(c, s) != nil })
}

// inOrder sorts a framework's entries by falling priority. In an ordered framework its include list comes first.
func inOrder(entries []*componentEntry, s *config.Snapshot) []*componentEntry {
	places := map[*componentEntry]uint{}
	for _, c := range entries {
		if c.framework.ordered {
			places[c] = uint(c.placeInList(s)) // one that is not listed comes last
		}
	}
	return slices.SortedStableFunc(slices.Values(entries), func(a, b *componentEntry) int {
		return cmp.Or(cmp.Compare(places[a], places[b]), cmp.Compare(b.priorityIn(s), a.priorityIn(s)))
	})
}

// surelyTried returns the components of f that will be tried or kept under s, whoever declines.
func (r *registry) surelyTried(f *frameworkEntry, running *state, s *config.Snapshot) []*componentEntry {
	if resolved(s).SettingOf(param.Of(f.list)).Refused != nil {
		return nil
	}
	selected := running.selections[f.index]
	candidates := r.candidates(f.entriesUnder(s, selected.entries), s)
	if f.many || len(candidates) == 0 {
		return candidates
	}
	// A module that runs only because those before it declined stays, if they are the same ones.
	at := slices.IndexFunc(candidates, func(c *componentEntry) bool { return selected.refusals[c].state == "" })
	if at > 0 && selected.view.moduleOf(candidates[at]) != nil {
		return []*componentEntry{candidates[0], candidates[at]}
	}
	return candidates[:1]
}

// unfit returns the errors that valid settings have for the running modules. A required parameter of a
// component that may never be tried is checked only if its turn comes.
func (r *registry) unfit(running *state, requested frameworkSet, s *config.Snapshot) []problem.Problem {
	surelyTried := func(f *frameworkEntry) []*componentEntry { return r.surelyTried(f, running, s) }
	var problems []problem.Problem
	for index, wanted := range r.withRequirements(requested, surelyTried) {
		if !wanted {
			continue
		}
		for _, c := range surelyTried(r.frameworks[index]) {
			problems = append(problems, resolved(s).Missing(c.params.all())...)
		}
	}
	for index, pinned := range r.pinned(running) {
		f, entries := r.frameworks[index], running.selections[index].entries
		if pinned && !slices.Equal(f.entriesUnder(s, entries), entries) {
			message := "the modules of " + f.name + " stay until a restart, so an instance cannot be added or removed before one"
			problems = append(problems, problem.New(problem.SeverityError, f.name, problem.Origin{Kind: problem.KindDefault}, message))
		}
	}
	return problems
}
