package framework

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/settings/live"
	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/resolve"
	"github.com/mca/mca/internal/settings/source"
)

// declareParams makes the parameters that every framework and component has. They belong to the
// registry, since what a list may name depends on the components that the program gave.
func (r *registry) declareParams() {
	r.checkpointOnly = config.New("mca_base_component_distill_checkpoint_ready", false,
		"select only components that can be checkpointed").Level(8)
	anyReady := false
	for _, f := range r.frameworks {
		f.declareParams()
		for _, c := range f.components {
			c.declareParams()
			anyReady = anyReady || c.checkpointReady
		}
	}
	// A file that is shared with a parallel program may still set it.
	param.Amend(r.checkpointOnly).Unlisted = !anyReady
}

func (f *frameworkEntry) declareParams() {
	var names, named []string
	aliases, oldNames := map[string]string{}, map[string]string{}
	for _, c := range f.components {
		names = append(names, c.name)
		if c.named {
			named = append(named, c.name)
		}
		for _, alias := range c.aliases {
			aliases[alias] = c.name
		}
		for _, old := range c.oldNames {
			aliases[old], oldNames[old] = c.name, c.name
		}
	}
	help := "components to choose from: "
	if f.ordered {
		help = "components to use, in order: "
	}
	f.list = config.NewFilter(f.name, help+f.help, names, aliases).FromEnv(f.variables...)
	for _, synonym := range f.synonyms {
		f.list.Synonym(f.prefix + synonym)
	}
	list := param.Amend(f.list)
	list.Codec = list.Codec.WithMembers(named, oldNames, f.ordered)
	list.Place, list.Prefix = f.place, f.prefix
	f.verbose = config.New(f.name+"_base_verbose", config.Verbosity(0),
		fmt.Sprintf("how much %s logs: at none (-1) nothing, at error (0) warnings and errors, from 1 selection and life cycle, "+
			"from trace (60) details, from debug (80) everything", f.name)).Level(8).Live()
	verbose := param.Amend(f.verbose)
	verbose.Place, verbose.Prefix = f.place, f.prefix
}

func (c *componentEntry) declareParams() {
	declared := func(p config.Descriptor) *param.Declaration {
		d := param.Amend(p)
		d.Place, d.Prefix = c.place, c.framework.prefix
		return param.Of(p)
	}
	priority := c.defaultPriority
	if c.priorityFrom != nil {
		priority = c.priorityFrom()
	}
	c.priority = declared(config.New(c.prefix()+"_priority", priority,
		fmt.Sprintf("rank of %s among its framework's components; a negative one is never selected", c)).Level(5))
	c.verbose = declared(config.New(c.prefix()+"_verbose", config.Verbosity(0),
		fmt.Sprintf("how much %s logs: 0 follows %s_base_verbose, and any other level replaces it", c, c.framework.name)).AsNumber().Level(8).Live())
	if c.firstWait > 0 {
		c.retryFirst = declared(config.New(c.prefix()+"_retry_first", c.firstWait,
			fmt.Sprintf("wait before %s is tried again after it declines or fails; each further wait is twice as long", c)).Min(time.Millisecond).Level(5).Live())
		c.retryMost = declared(config.New(c.prefix()+"_retry_most", c.longestWait,
			fmt.Sprintf("longest wait before %s is tried again", c)).Min(time.Millisecond).Level(5).Live())
	}
}

func (c *componentEntry) prefix() string { return c.framework.name + "_" + c.name }

// builtIn returns the parameters that the registry has declared for the component.
func (c *componentEntry) builtIn() []*param.Declaration {
	if c.retries() {
		return []*param.Declaration{c.priority, c.verbose, c.retryFirst, c.retryMost}
	}
	return []*param.Declaration{c.priority, c.verbose}
}

// selectors returns the framework's list and the priorities of the entries.
func (f *frameworkEntry) selectors(entries []*componentEntry) []*param.Declaration {
	selectors := []*param.Declaration{param.Of(f.list)}
	for _, c := range entries {
		selectors = append(selectors, c.priority)
	}
	return selectors
}

// newRules declares the registry's parameters and checks beside the program's own.
func (r *registry) newRules(opts Options) (resolve.Rules, error) {
	rules := resolve.Rules{RequiredLater: map[uint32]bool{}, Strict: opts.Strict, Lenient: opts.Lenient}
	params, checks := param.AllOf(opts.Params), slices.Clone(opts.Checks)
	// A parameter keeps the name under which it is met first.
	named := map[uint32]*param.Declaration{}
	for _, d := range params {
		named[d.ID] = d
	}
	add := func(prefix string, more ...*param.Declaration) (added []*param.Declaration) {
		for _, d := range more {
			if named[d.ID] == nil {
				named[d.ID], rules.RequiredLater[d.ID] = d.WithPrefix(prefix), d.Info.Required
				params = append(params, named[d.ID])
			}
			added = append(added, named[d.ID])
		}
		return added
	}
	if len(r.frameworks) > 0 {
		add("", param.Of(r.checkpointOnly))
	}
	var namespaces []param.Namespace
	for _, f := range r.frameworks {
		add("", param.Of(f.list), param.Of(f.verbose))
		add(f.prefix, param.AllOf(f.params)...)
		checks = slices.Concat(checks, f.checks, r.listChecks(f))
		for _, c := range f.components {
			namespaces = append(namespaces, c.namespace(append(add("", c.builtIn()...), add(f.prefix, c.params.all()...)...)))
			checks = append(checks, c.checks...)
			c.info.Params = nil
			for _, d := range c.params.all() {
				if !slices.Contains(param.AllOf(f.params), d) && !d.Unlisted {
					c.info.Params = append(c.info.Params, named[d.ID].Info.Name)
				}
			}
		}
	}
	schema, err := param.NewSchema(params, namespaces, opts.Defaults)
	if err != nil {
		return rules, err
	}
	rules.Schema, rules.Checks = schema, resolve.Checks(checks)
	return rules, nil
}

// namespace says which names are the component's, given its parameters as users know them.
func (c *componentEntry) namespace(params []*param.Declaration) param.Namespace {
	space := param.Namespace{Prefix: c.prefix()}
	for _, alias := range c.aliases {
		space.Aliases = append(space.Aliases, c.framework.name+"_"+alias)
	}
	for _, old := range c.oldNames {
		space.Deprecated = append(space.Deprecated, c.framework.name+"_"+old)
	}
	for _, d := range params {
		if c.named && strings.HasPrefix(d.Info.Name, c.prefix()+"_") {
			space.Templates = append(space.Templates, d)
		}
	}
	return space
}

func (r *registry) settingsOptions(opts Options) live.Options {
	if opts.Sources == nil {
		opts.Sources = opts.Standard.Sources()
	}
	return live.Options{
		Rules: r.rules, Sources: source.All(opts.Sources),
		Watch: opts.Watch, ReloadOnSIGHUP: opts.ReloadOnSIGHUP, Log: live.LoggerOr(opts.Logger), Quiet: opts.Quiet,
	}
}

// resolved returns the inside of a snapshot, for what programs have no use for.
func resolved(s *config.Snapshot) *resolve.Snapshot { return (*resolve.Snapshot)(s) }

func differs(a, b *config.Snapshot, params []*param.Declaration) bool {
	return resolved(a).Differs(resolved(b), params...)
}
