package job

import (
	"slices"

	"github.com/mca/mca/components/bml/r2"
	"github.com/mca/mca/components/btl/self"
	"github.com/mca/mca/components/btl/sm"
	"github.com/mca/mca/components/btl/tcp"
	"github.com/mca/mca/components/collective"
	slots "github.com/mca/mca/components/collective/sm"
	"github.com/mca/mca/components/collective/tuned"
	"github.com/mca/mca/components/collective/twolevel"
	"github.com/mca/mca/components/crcp"
	"github.com/mca/mca/components/crcp/bkmrk"
	"github.com/mca/mca/components/crcp/none"
	"github.com/mca/mca/components/memheap"
	"github.com/mca/mca/components/memheap/buddy"
	"github.com/mca/mca/components/memheap/ptmalloc"
	"github.com/mca/mca/components/onesided"
	"github.com/mca/mca/components/onesided/messages"
	mapped "github.com/mca/mca/components/onesided/sm"
	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/pml/ob1"
	"github.com/mca/mca/components/rcache/rb"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/components/rte/address"
	"github.com/mca/mca/components/rte/lone"
	"github.com/mca/mca/components/rte/mpirun"
	"github.com/mca/mca/components/rte/pmi"
	"github.com/mca/mca/components/rte/srun"
	"github.com/mca/mca/framework"
)

// Components returns the built-in components, in a new slice. It opens nothing.
func Components() []*framework.Component {
	return []*framework.Component{
		address.Component, pmi.Component, mpirun.Component, srun.Component, lone.Component,
		self.Component, sm.Component, tcp.Component,
		r2.Component, ob1.Component, rb.Component,
		slots.Component, twolevel.Component, tuned.Component,
		none.Component, bkmrk.Component,
		ptmalloc.Component, buddy.Component,
		mapped.Component, messages.Component,
	}
}

// frameworksToOpen leaves the heap out unless it is asked for: it may reserve huge pages, and
// declines on systems where a lone rank still works.
func frameworksToOpen(asked []string, components []*framework.Component) []string {
	names := append([]string{rte.Framework.Name(), pml.Framework.Name(), crcp.Framework.Name(), collective.Framework.Name()}, asked...)
	if len(asked) > 0 {
		return names
	}
	for _, c := range components {
		if name := c.Info().Framework; name != memheap.Framework.Name() && name != onesided.Framework.Name() && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// fixedModule takes a module out of Use, which is safe only if its framework never swaps it.
func fixedModule[T any](rt *framework.Runtime, fixed *framework.One[T]) (module T, err error) {
	err = fixed.Use(rt, func(m T) error {
		module = m
		return nil
	})
	return module, err
}

func selectedComponent(rt *framework.Runtime, frameworkName string) string {
	for _, c := range rt.Components() {
		if c.Framework == frameworkName && c.State == framework.Selected {
			return c.Component
		}
	}
	return ""
}
