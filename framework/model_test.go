package framework_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mca/mca/framework"
)

// The daemon of this test has a store with a stand-in, named sinks, a chain of filters, a cache that
// needs the store, and a server that uses the store. A model says which modules should be open.
const (
	primary = "store/primary"
	backup  = "store/backup"
	cache   = "cache/lru"
	server  = "server/tcp"
	null    = "sink/null"
)

var (
	fileSinks = []string{"sink/file/a", "sink/file/b", "sink/file/c"}
	retried   = append([]string{primary}, fileSinks...)
)

// A setup is what the daemon's file says.
type setup struct {
	stores []string
	chain  []string
	// versions has the one setting of the primary store, and of each file sink that exists.
	versions map[string]int
}

func randomSetup(random *rand.Rand) setup {
	s := setup{versions: map[string]int{primary: random.IntN(2)}}
	s.stores = [][]string{{primary, backup}, {primary, backup}, {primary}, {backup}}[random.IntN(4)]
	for _, i := range random.Perm(3)[:random.IntN(4)] {
		s.chain = append(s.chain, "filter/"+string("xyz"[i]))
	}
	for _, i := range random.Perm(3)[:1+random.IntN(3)] {
		s.versions[fileSinks[i]] = random.IntN(2)
	}
	return s
}

func (s setup) file() string {
	list := func(names []string) string {
		var quoted []string
		for _, name := range names {
			_, component, _ := strings.Cut(name, "/")
			quoted = append(quoted, "'"+component+"'")
		}
		return "[" + strings.Join(quoted, ", ") + "]"
	}
	file := fmt.Sprintf("store_include = %s\nfilter_include = %s\n", list(s.stores), list(s.chain))
	for name, version := range s.versions {
		file += fmt.Sprintf("[%s]\nversion = %d\n", strings.ReplaceAll(name, "/", "."), version)
	}
	return file
}

// A model is what should be open.
type model struct {
	setup
	stateful bool
	// broken components decline, and those that are out wait for another try.
	broken, out map[string]bool
	// open has a number for each module, which is new whenever the module is.
	open map[string]int
}

// A nudge is what a change does beside applying the settings.
type nudge struct {
	retry  []string
	reopen string
}

// after returns the model after a change, and whether that is accepted.
func (m model) after(next setup, n nudge, step int) (_ model, accepted bool) {
	result := model{setup: next, stateful: m.stateful, broken: m.broken, out: map[string]bool{}, open: map[string]int{}}
	accepted = true
	want := func(name string, changed bool) {
		changed = changed || name == n.reopen || m.versions[name] != next.versions[name]
		switch running := m.open[name] != 0; {
		case running && !changed:
			result.open[name] = m.open[name]
		case m.out[name] && !changed && !slices.Contains(n.retry, name):
			result.out[name] = true
		case m.broken[name]:
			result.out[name], accepted = true, accepted && !running
		default:
			result.open[name] = step
		}
	}
	if next.stores[0] == primary {
		want(primary, false)
	}
	if slices.Contains(next.stores, backup) && result.open[primary] == 0 && (!result.out[primary] || !m.stateful) {
		want(backup, false)
	}
	if result.store() != "" {
		want(cache, result.open[result.store()] == step)
	}
	for _, name := range slices.Concat(next.chain, []string{server, null}) {
		want(name, false)
	}
	for _, name := range fileSinks {
		if _, exists := next.versions[name]; exists {
			want(name, false)
		}
	}
	return result, accepted && (result.store() != "" || m.store() == "")
}

func (m model) afterFailureOf(name string, step int) model {
	m.open, m.out = maps.Clone(m.open), maps.Clone(m.out)
	delete(m.open, name)
	m.out[name] = true
	result, _ := m.after(m.setup, nudge{}, step)
	return result
}

func (m model) store() string {
	for _, name := range m.stores {
		if m.open[name] != 0 {
			return name
		}
	}
	return ""
}

func (m model) chainIsWhole() bool {
	return !slices.ContainsFunc(m.chain, func(name string) bool { return m.out[name] })
}

func (m model) health() framework.HealthState {
	switch {
	case m.store() == "" || !m.chainIsWhole():
		return framework.Down
	case len(m.out) > 0:
		return framework.Degraded
	}
	return framework.Healthy
}

// A daemon is the real thing, beside its model.
type daemon struct {
	*rig
	model          model
	exclusive      bool
	stores, caches *framework.One[*part]
	sinks, filters *framework.Many[*part]
	storeOfServer  framework.Ref[*part]

	// world guards the step and what is broken, which retries read on the runtime's goroutine.
	world   sync.Mutex
	step    int
	modules sync.Map // of each open *part, the step that opened it
}

func (d *daemon) opener(component string) opener {
	return func(_ context.Context, h *framework.Host) (*part, error) {
		p := &part{name: strings.TrimSuffix(component+"/"+h.Instance(), "/"), host: h}
		d.world.Lock()
		defer d.world.Unlock()
		if d.model.broken[p.name] {
			return nil, declines(p)
		}
		if p.name == server {
			d.storeOfServer = d.stores.Ref(h)
		}
		d.modules.Store(p, d.step)
		h.OnClose(func(context.Context) error { p.closed.Store(true); d.modules.Delete(p); return nil })
		h.Go(func(ctx context.Context) error { <-ctx.Done(); return nil })
		return p, nil
	}
}

func startDaemon(r *rig, first setup, exclusive, stateful bool) *daemon {
	d := &daemon{rig: r, exclusive: exclusive, step: 1, stores: one("store"), caches: one("cache"), sinks: many("sink"), filters: many("filter").Ordered()}
	d.model, _ = model{stateful: stateful, broken: map[string]bool{}}.after(first, nudge{}, d.step)
	store := d.stores.Component("primary", 2, d.opener(primary)).Params(number("store_primary_version")).Retry(time.Second, time.Minute)
	if exclusive {
		store.Exclusive()
	}
	if stateful {
		store.Stateful()
	}
	components := []*framework.Component{
		store, d.stores.Component("backup", 1, d.opener(backup)),
		d.caches.Component("lru", 1, d.opener(cache)).Needs(d.stores),
		one("server").Component("tcp", 1, d.opener(server)).Uses(d.stores, d.sinks, d.filters),
		d.sinks.Component("file", 2, d.opener("sink/file")).Params(number("sink_file_version")).Named().Retry(time.Second, time.Minute),
		d.sinks.Component("null", 1, d.opener(null)),
	}
	for _, name := range []string{"x", "y", "z"} {
		components = append(components, d.filters.Component(name, 1, d.opener("filter/"+name)))
	}
	r.ok(r.open(first.file(), components...))
	return d
}

// during makes calls while act runs. Those on the store may fail only if it is down before or after.
func (d *daemon) during(next model, act func()) {
	mayFail := d.model.store() == "" || next.store() == ""
	onOne := func(p *part) error { return work(p) }
	stop := hammer(d.T, func() error {
		err := errors.Join(d.storeOfServer.Use(onOne), d.caches.Use(d.rt, func(p *part) error {
			return errors.Join(d.stores.Use(d.rt, onOne), work(p))
		}))
		if mayFail && errors.Is(err, framework.ErrUnavailable) {
			err = nil
		}
		return errors.Join(err, d.sinks.Use(d.rt, func(parts []*part) error { return work(parts...) }))
	})
	defer stop()
	act()
}

// change carries out a change that the model may reject.
func (d *daemon) change(next setup, n nudge, act func() error) {
	result, accepted := d.model.after(next, n, d.step)
	if !accepted && (d.exclusive || d.model.stateful) {
		return // going back would open again what has closed for the swap, which the model leaves out
	}
	if !accepted {
		result = d.model
	}
	var err error
	d.during(result, func() { err = act() })
	if (err == nil) != (accepted && !result.out[n.reopen]) {
		d.Fatalf("the model accepts it: %v; the runtime says: %v", accepted, err)
	}
	d.model = result
}

func (d *daemon) randomStep(random *rand.Rand) (description string) {
	d.world.Lock()
	d.step++
	d.world.Unlock()
	running := slices.Sorted(maps.Keys(d.model.open))
	switch random.IntN(6) {
	case 0, 1:
		next := randomSetup(random)
		d.change(next, nudge{retry: slices.Collect(maps.Keys(d.model.out))}, func() error { return d.edit(next.file()) })
		return "edit to\n" + next.file()
	case 2:
		name := retried[random.IntN(len(retried))]
		d.world.Lock()
		defer d.world.Unlock()
		d.model.broken[name] = !d.model.broken[name]
		return fmt.Sprint("broken: ", d.model.broken)
	case 3:
		names := append(slices.DeleteFunc(running, func(name string) bool { return name == server }), slices.Sorted(maps.Keys(d.model.out))...)
		name := names[random.IntN(len(names))]
		d.change(d.model.setup, nudge{reopen: name}, func() error { return d.rt.Reopen(d.Context(), name) })
		return "reopen " + name
	case 4:
		names := slices.DeleteFunc(running, func(name string) bool {
			return !slices.Contains(retried, name) && !slices.Contains(d.model.chain, name)
		})
		if len(names) == 0 {
			return "nothing"
		}
		name := names[random.IntN(len(names))]
		result := d.model.afterFailureOf(name, d.step)
		d.during(result, func() { d.ok(d.rt.Fail(d.Context(), name, errBroken)) })
		d.model = result
		return "fail " + name
	}
	pass(time.Minute)
	d.model, _ = d.model.after(d.model.setup, nudge{retry: retried}, d.step)
	return "wait"
}

func (d *daemon) compare() {
	pass(0)
	open := map[string]int{}
	d.modules.Range(func(key, step any) bool {
		p := key.(*part)
		equal(d.rig, open[p.name], 0)
		open[p.name] = step.(int)
		return true
	})
	equal(d.rig, fmt.Sprint(open), fmt.Sprint(d.model.open))
	d.health(d.model.health())
	for _, status := range d.rt.Components() {
		equal(d.rig, status.State == framework.Selected, d.model.open[status.Name()] != 0)
		equal(d.rig, !status.RetryAt.IsZero(), d.model.out[status.Name()] && slices.Contains(retried, status.Name()))
	}
	if d.model.chainIsWhole() {
		equal(d.rig, d.active(d.filters), strings.Join(d.model.chain, ","))
	}
	if d.model.store() != "" {
		equal(d.rig, d.current(d.stores).name, d.model.store())
	}
}

// A simulated test also fails if it leaves a goroutine behind.
func TestRandomEditsAndFailuresAgreeWithAModel(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			simulated(t, func(r *rig) {
				random := rand.New(rand.NewPCG(seed, 0))
				d := startDaemon(r, randomSetup(random), seed%2 == 1, seed%4 >= 2)
				for range 50 {
					description := d.randomStep(random)
					d.compare()
					if r.Failed() {
						r.Fatalf("step %d: %s", d.step, description)
					}
				}
				r.ok(r.close())
				for p := range d.modules.Range {
					r.Errorf("%s is still open", p.(*part).name)
				}
			})
		})
	}
}
