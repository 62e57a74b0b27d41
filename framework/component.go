package framework

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/settings/param"
)

// Component declares one implementation of a framework. It holds no state, so any number of
// runtimes can open it. The methods that return a *Component complete the declaration in place
// and return it for chaining. A runtime takes the declaration as it is when the runtime opens.
//
// Every component gets the parameters FRAMEWORK_NAME_priority and FRAMEWORK_NAME_verbose.
type Component struct {
	traits
	framework   *definition
	params      []config.Descriptor
	needs, uses []*definition
	prefix      string // from [Under]
	version     string
}

// traits are the part of a declaration that a runtime copies as it is.
type traits struct {
	// identity is the same for a declaration and its copies from [Under].
	identity               *Component
	place                  string // of the declaration in the source code
	name                   string
	aliases, oldNames      []string
	firstWait, longestWait time.Duration // of a retry
	defaultPriority        int
	priorityFrom           func() int
	open                   func(context.Context, *Host) (any, error)
	checks                 []config.Check

	checkpointReady, exclusive, stateful, onRequest, dryRunSafe, named bool
}

func (t *traits) allNames() []string { return slices.Concat([]string{t.name}, t.aliases, t.oldNames) }

// Params adds the parameters that the component reads. A change to one reopens its module,
// unless the parameter is live or fixed. So does a change to any other that the open function read.
func (c *Component) Params(params ...config.Descriptor) *Component {
	c.params = append(c.params, params...)
	return c
}

// Checks adds rules across parameters. They run whether or not the component is selected.
func (c *Component) Checks(checks ...config.Check) *Component {
	c.checks = append(c.checks, checks...)
	return c
}

// Needs names frameworks whose modules the component takes with From. They open before it is
// tried and close after it, and swapping one reopens it.
func (c *Component) Needs(frameworks ...Framework) *Component {
	for _, f := range frameworks {
		c.needs = append(c.needs, f.defined())
	}
	return c
}

// Uses names frameworks that the component calls through a [Ref]. They open before it and close after
// it, as with [Component.Needs], but swapping one leaves it open.
func (c *Component) Uses(frameworks ...Framework) *Component {
	for _, f := range frameworks {
		c.uses = append(c.uses, f.defined())
	}
	return c
}

// Named lets users run several modules of the component, one for each subtable of its table in a file:
// [sink.file.audit] is the instance file/audit. Each has its own value of every parameter whose name starts
// with sink_file_, and inherits what [sink.file] sets. The open function reads those parameters as usual.
// With no subtable there is one module, whose [Host.Instance] is "".
func (c *Component) Named() *Component {
	c.named = true
	return c
}

// Retry has the component tried again after it declines, or fails while running. The wait starts at first
// and doubles up to most, which users can change as FRAMEWORK_NAME_retry_first and _retry_most. Meanwhile
// the next candidate serves, unless this one is stateful: writes to a stand-in would be lost, so Use
// then gives the cause. Modules that must stay until a restart are not retried.
func (c *Component) Retry(first, most time.Duration) *Component {
	if first < time.Millisecond || most < first {
		panic(fmt.Sprintf("framework: %s: Retry needs a first wait of at least 1ms, and a longest one that is no shorter", c))
	}
	c.firstWait, c.longestWait = first, most
	return c
}

// Deprecated adds old names for the component. They work as those of [Component.Alias] do, and draw a warning.
func (c *Component) Deprecated(names ...string) *Component {
	for _, name := range names {
		requireName("component", name)
	}
	c.oldNames = append(c.oldNames, names...)
	return c
}

// Alias adds other names for the component, in lists and in its parameters' names.
func (c *Component) Alias(names ...string) *Component {
	for _, name := range names {
		requireName("component", name)
	}
	c.aliases = append(c.aliases, names...)
	return c
}

// Version sets the version that listings show.
func (c *Component) Version(version string) *Component {
	c.version = version
	return c
}

// CheckpointReady keeps the component a candidate when the user sets
// mca_base_component_distill_checkpoint_ready.
func (c *Component) CheckpointReady() *Component {
	c.checkpointReady = true
	return c
}

// Exclusive is for a component that holds a port or a lock. Its module, and those that need it,
// close before a replacement opens, while callers wait. If the replacement fails, they are
// opened again with their old values.
func (c *Component) Exclusive() *Component {
	c.exclusive = true
	return c
}

// Stateful is for a component whose state moves between modules through Previous. When it
// replaces or is replaced, callers wait from the end of the last call on the old module until
// the new one serves, so that no write falls behind the copy. The modules that need it close
// before the copy, unless they are stateful too.
func (c *Component) Stateful() *Component {
	c.stateful = true
	return c
}

// DryRunSafe declares that the open function takes no port or lock and changes no data when
// [Host.DryRun] is true. Without it, a dry run does not open an exclusive or stateful component.
func (c *Component) DryRunSafe() *Component {
	c.dryRunSafe = true
	return c
}

// OnRequest makes the component a candidate only when an include list names it.
func (c *Component) OnRequest() *Component {
	c.onRequest = true
	return c
}

// PriorityFrom computes the default priority from the machine, once for each runtime. It should
// be quick: commands that open nothing call it too.
func (c *Component) PriorityFrom(compute func() int) *Component {
	c.priorityFrom = compute
	return c
}

// String returns framework/name.
func (c *Component) String() string { return c.prefix + c.framework.name + "/" + c.name }

// Info describes a component.
type Info struct {
	Framework string `json:"framework"`
	Component string `json:"component"`
	// Instance is the name of one instance, in a [Status]. Named says that the component can have some.
	Instance string `json:"instance,omitempty"`
	Named    bool   `json:"named,omitempty"`
	// Prefix is the start of Framework that [Under] gave it, with the underscore.
	Prefix string `json:"prefix,omitempty"`
	// Priority is the declared one, or in a [Status] the one in effect.
	Priority        int      `json:"priority"`
	Version         string   `json:"version,omitempty"`
	Aliases         []string `json:"aliases,omitempty"`
	Needs           []string `json:"needs,omitempty"`
	Uses            []string `json:"uses,omitempty"`
	Params          []string `json:"params,omitempty"`
	CheckpointReady bool     `json:"checkpoint_ready"`
}

// Name returns framework/component, or for an instance framework/component/instance.
func (i Info) Name() string {
	return strings.TrimSuffix(i.Framework+"/"+i.Component+"/"+i.Instance, "/")
}

// Info describes the component, and opens nothing.
func (c *Component) Info() Info { return c.infoUnder(map[*definition]string{c.framework: c.prefix}) }

func (c *Component) infoUnder(prefixes map[*definition]string) Info {
	prefix := prefixes[c.framework]
	info := Info{
		Framework: prefix + c.framework.name, Prefix: prefix, Named: c.named, Component: c.name, Priority: c.defaultPriority,
		Version: c.version, Aliases: slices.Clone(c.aliases), CheckpointReady: c.checkpointReady,
	}
	for _, need := range c.needs {
		info.Needs = append(info.Needs, prefixes[need]+need.name)
	}
	for _, used := range c.uses {
		info.Uses = append(info.Uses, prefixes[used]+used.name)
	}
	for _, p := range c.params {
		if !param.IsRetired(p) {
			info.Params = append(info.Params, prefix+p.Name())
		}
	}
	return info
}
