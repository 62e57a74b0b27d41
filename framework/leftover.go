package framework

import "slices"

// A framework that Options.Only leaves out is open only while a module requires it. A Ref holds no module
// open, so this file keeps such a framework within reach until the modules that used it have closed.

// keepForUsers notes the used frameworks that from has and to lacks.
func (r *retirement) keepForUsers(declared *registry, from, to *state) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, f := range declared.frameworks {
		for _, c := range f.components {
			for _, used := range c.uses {
				if from.has(used) && !to.has(used) {
					r.leftovers[used] = from
				}
			}
		}
	}
}

// lastWith returns the last state that had a leftover framework, and nil for any other framework.
func (r *retirement) lastWith(f *frameworkEntry) *state {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.leftovers[f]
}

func (r *retirement) forget(v *view) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if st := r.leftovers[v.framework]; st != nil && st.selections[v.framework.index].view == v {
		delete(r.leftovers, v.framework)
	}
}

// dismissAfterUsers waits for the replaced views of the frameworks that open later, which hold all of v's users.
func (rt *Runtime) dismissAfterUsers(v *view) {
	later := slices.DeleteFunc(rt.retirement.views(), func(other *view) bool { return other.framework.index <= v.framework.index })
	rt.retirement.workers.Go(func() {
		for _, other := range later {
			<-other.gone
		}
		rt.retirement.forget(v)
		v.sendCallersOn()
		rt.dismissWhenIdle(v)
	})
}
