package framework

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// Reopen opens a component again with unchanged settings, as after a log's rotation, and swaps it as
// [Runtime.Reload] does. The name is as "sink/file", which covers all its instances, or "sink/file/audit".
// If a running module does not open again, the runtime is as it was. One that has declined or failed is
// tried again, and it is an error if it still does not open.
func (rt *Runtime) Reopen(ctx context.Context, name string) error {
	if name == "" {
		return errors.New("want the name of a component, such as sink/file")
	}
	if err := rt.change(ctx, request{reopen: name}); err != nil {
		return err
	}
	st := rt.state.Load()
	for _, c := range st.find(name) {
		if refused, didRefuse := st.selections[c.framework.index].refusals[c]; didRefuse {
			return unavailable(fmt.Sprintf("%s %s: %s", c, refused.state, refused.reason), refused.cause)
		}
	}
	return nil
}

// Fail marks a running module as failed, as [Host.Fail] does, for a program that watches its modules'
// health itself. The name is as for [Runtime.Reopen]. Fail blocks until the module is out of service.
func (rt *Runtime) Fail(ctx context.Context, name string, cause error) error {
	if rt.reconciling.includesCaller() {
		return errNestedChange
	}
	st, failed := rt.state.Load(), false
	for _, c := range st.find(name) {
		if m := st.selections[c.framework.index].view.moduleOf(c); m != nil {
			m.host.Fail(cause)
			failed = true
		}
	}
	if !failed {
		return fmt.Errorf("no module %.100q is running", name)
	}
	return rt.change(ctx, request{afterFailure: true})
}

// find returns the components or instances of the open frameworks that have this name.
func (st *state) find(name string) []*componentEntry {
	framework, rest, _ := strings.Cut(name, "/")
	var found []*componentEntry
	for _, v := range st.views() {
		if !strings.EqualFold(v.framework.name, framework) {
			continue
		}
		wanted := v.framework.listName(rest)
		for _, c := range st.selections[v.framework.index].entries {
			if c.listName == wanted || c.name == wanted {
				found = append(found, c)
			}
		}
	}
	return found
}

// reopenable returns those with this name that are running, or would be if they could.
func (r *registry) reopenable(st *state, name string) (map[*componentEntry]bool, error) {
	named := st.find(name)
	if len(named) == 0 {
		return nil, fmt.Errorf("no open framework has a component %.100q; want a name such as sink/file", name)
	}
	f := named[0].framework
	if r.pinned(st)[f.index] {
		return nil, fmt.Errorf("%s cannot be reopened: the modules of %s stay until a restart", name, f.name)
	}
	selected, reopen := st.selections[f.index], map[*componentEntry]bool{}
	for _, c := range named {
		if selected.view.moduleOf(c) != nil || selected.refusals[c].state != "" {
			reopen[c] = true
		}
	}
	if len(reopen) == 0 {
		status := r.status(named[0], selected, st.snapshot)
		return nil, fmt.Errorf("%s cannot be reopened, since it is %s: %s", name, status.State, status.Reason)
	}
	return reopen, nil
}
