package framework_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

func TestDependencies(t *testing.T) {
	r, base, left, right, top := newRig(t), one("base"), one("left"), one("right"), one("top")
	n, shared := number("base_b_n"), number("shared")
	var taken *part
	b := base.Component("b", 1, r.opens("b")).Params(n)
	r.ok(r.open("", top.Component("t", 1, r.opens("t", breaksAt(n, 2))).Needs(left, right), b, b,
		left.Component("l", 1, r.opens("l", func(p *part) (err error) { taken, err = base.From(p.host); return err })).Needs(base).Params(shared),
		right.Component("r", 1, r.opens("r")).Needs(base).Params(shared)))
	r.did("+b +l +r +t")
	r.ok(r.edit("base_b_n = 1"))
	r.did("+b +l +r +t -t -r -l -b")
	equal(r, taken, r.current(base))
	r.fails(r.edit("base_b_n = 2"), "top/t failed")
	r.did("+b +l +r -r -l -b")
	equal(r, n.Get(r.rt.Snapshot()), 1)
	r.ok(r.edit("base_b_n = 1\nshared = 1"))
	r.did("+l +r +t -t -r -l")
	r.ok(r.close())
	r.did("-t -r -l -b")
}

func TestOldModuleAndItsNeedsOutliveTheirCaller(t *testing.T) {
	simulated(t, func(r *rig) {
		base, top := one("base"), one("top")
		r.ok(r.open("", base.Component("a", 2, r.opens("a")), base.Component("b", 1, r.opens("b")), top.Component("t", 1, r.opens("t")).Needs(base)))
		letGo := r.hold(top, func() { equal(r, r.current(base).name, "b") })
		r.ok(r.edit("base = 'b'"))
		r.did("+a +t +b +t")
		time.Sleep(6 * time.Second)
		r.says(r.logged(), "still waiting after 5s for 1 call of Use on top/t")
		letGo()
		synctest.Wait()
		r.did("-t -a")
	})
}

func TestOneChangeAmongAHundredReopensOne(t *testing.T) {
	r, f := newRig(t), many("f")
	var all []*framework.Component
	var opened []string
	for i := range 100 {
		name := "c" + strconv.Itoa(i)
		all, opened = append(all, f.Component(name, 1, r.opens(name)).Params(number("f_"+name+"_n"))), append(opened, "+"+name)
	}
	r.ok(r.open("", all...))
	r.did(strings.Join(opened, " "))
	r.ok(r.edit("f.c42.n = 1"))
	r.did("+c42 -c42")
	r.ok(r.edit("f.c42.n = 1\nf.c7.priority = 2\nf.c8.verbose = -1"))
	r.did("")
	r.ok(r.edit("f.c42.n = 1\nf.exclude = ['c3']"))
	r.did("-c3")
}

func TestPrevious(t *testing.T) {
	r, f := newRig(t), one("f")
	var previous *part
	remember := func(p *part) error { previous, _ = f.Previous(p.host); return nil }
	r.ok(r.open("", f.Component("a", 2, r.opens("a", remember)), f.Component("b", 1, r.opens("b", remember))))
	equal(r, previous, nil)
	old := r.current(f)
	r.ok(r.rt.Set(t.Context(), "f", "b"))
	equal(r, previous, old)
	_, kept := f.Previous(r.current(f).host)
	equal(r, kept, false)
	r.ok(r.rt.Unset(t.Context(), "f"))
	r.did("+a +b -a +a -b")
}

func TestStatefulLosesNoWrite(t *testing.T) {
	r, f, n := newRig(t), one("f"), number("n")
	takeOver := func(p *part) error {
		if old, ok := f.Previous(p.host); ok {
			p.writes.Store(old.writes.Load())
		}
		return work()
	}
	r.ok(r.open("", f.Component("a", 1, r.opens("a", takeOver, breaksAt(n, 7))).Params(n).Stateful()))
	var writes atomic.Int64
	stop := hammer(t, func() error {
		return f.Use(r.rt, func(p *part) error { defer p.writes.Add(1); writes.Add(1); return work(p) })
	})
	for i := range 100 {
		equal(r, r.rt.Set(t.Context(), "n", strconv.Itoa(i)) != nil, i == 7)
	}
	stop()
	equal(r, r.current(f).writes.Load(), writes.Load())
}

func TestExclusive(t *testing.T) {
	r, port, top, n := newRig(t), one("port"), one("top"), number("n")
	var down error
	r.ok(r.open("", port.Component("p", 1, r.opens("p", breaksAt(n, 2), func(*part) error { return down })).Params(n).Exclusive(),
		top.Component("t", 1, r.opens("t", breaksAt(n, 3))).Needs(port)))
	r.ok(r.edit("n = 1"))
	r.did("+p +t -t -p +p +t")
	r.fails(r.edit("n = 2"), "port/p failed")
	r.did("-t -p +p +t")
	r.fails(r.edit("n = 3"), "top/t failed")
	r.did("-t -p +p -p +p +t")
	equal(r, n.Get(r.current(port).host.Snapshot()), 1)

	down = errBroken
	r.logged()
	r.fails(r.edit("n = 4"), "going back failed too")
	if log := r.logged(); !strings.Contains(log, "going back failed too") || strings.Contains(log, "nothing changed") {
		t.Errorf("a module is gone, and the log says %s", log)
	}
	r.fails(port.Use(r.rt, idle), "p failed: broken")
	r.status("p", framework.Failed)
	down = nil
	r.ok(r.edit("n = 1"))
	r.ok(work(r.current(port), r.current(top)))
}

func TestFailedGoingBackKeepsTheOtherModules(t *testing.T) {
	r, f, n := newRig(t), many("f"), number("n")
	var down error
	r.ok(r.open("", f.Component("p", 2, r.opens("p", func(*part) error { return down })).Params(n).Exclusive(), f.Component("q", 1, r.opens("q"))))
	down = errBroken
	r.fails(r.edit("n = 1"), "going back failed too")
	equal(r, r.active(f), "q")
	r.did("+p +q -p")
}

func TestExclusiveWaitsForTheCallerOfAnEarlierModule(t *testing.T) {
	simulated(t, func(r *rig) {
		f := one("f").Optional()
		r.ok(r.open("", f.Component("p", 1, r.opens("p")).Exclusive()))
		letGo := r.hold(f)
		r.ok(r.edit("f = '^p'"))
		r.fails(r.edit(""), "gave up waiting for 1 call of Use on f/p")
		letGo()
		r.ok(r.edit(""))
		r.did("+p -p +p")
	})
}

func TestTwoExclusiveFrameworksUnderANestedCall(t *testing.T) {
	simulated(t, func(r *rig) {
		inner, outer, n := one("inner"), one("outer"), number("n")
		r.ok(r.open("", inner.Component("i", 1, r.opens("i")).Params(n).Exclusive(), outer.Component("o", 1, r.opens("o")).Params(n).Exclusive()))
		letGo := r.hold(outer, func() { r.ok(inner.Use(r.rt, func(p *part) error { return work(p) })) })
		reloaded := make(chan error)
		go func() { reloaded <- r.edit("n = 1") }()
		synctest.Wait()
		letGo()
		r.ok(<-reloaded)
		r.did("+i +o -i +i -o +o")
	})
}

func TestExclusiveUnderNestedLoad(t *testing.T) {
	r, f, n := newRig(t), one("f"), number("n")
	r.ok(r.open("", f.Component("p", 1, r.opens("p")).Params(n).Exclusive()))
	defer hammer(t, func() error {
		return f.Use(r.rt, func(outer *part) error {
			return errors.Join(work(outer), f.Use(r.rt, func(middle *part) error {
				return f.Use(r.rt, func(inner *part) error { return work(outer, middle, inner) })
			}))
		})
	})()
	for i := range 100 {
		r.ok(r.rt.Set(t.Context(), "n", strconv.Itoa(i)))
	}
}

// With calls that overlap, only a pause that keeps nested callers out too ever finds the module idle.
func TestStatefulUnderSlowCallsFromInsideAnotherFramework(t *testing.T) {
	simulated(t, func(r *rig) {
		outer, f, n := one("outer"), one("f"), number("n")
		r.ok(r.open("", outer.Component("o", 1, r.opens("o")), f.Component("s", 1, r.opens("s")).Params(n).Stateful()))
		var turn atomic.Int64
		defer hammer(r, func() error {
			return outer.Use(r.rt, func(*part) error {
				return f.Use(r.rt, func(p *part) error {
					time.Sleep(time.Duration(100+turn.Add(37)%100) * time.Millisecond)
					return work(p)
				})
			})
		})()
		r.ok(r.edit("n = 1"))
	})
}

func TestLiveParameters(t *testing.T) {
	r, f, n := newRig(t), one("f"), number("n").Live()
	r.ok(r.open("", f.Component("a", 1, r.opens("a", func(p *part) error {
		p.host.OnVeto(func(next *config.Snapshot) error {
			if 10/(9-n.Get(next)) > 5 {
				return errBroken
			}
			return nil
		})
		p.host.OnChange(func(now *config.Snapshot) { r.note(fmt.Sprint("n=", n.Get(now))) })
		return nil
	})).Params(n)))
	r.ok(r.edit("n = 1"))
	r.ok(r.edit("n = 1\nf_a_priority = 2"))
	r.fails(r.edit("n = 8"), "f/a vetoes the change: broken")
	r.fails(r.edit("n = 9"), "f/a vetoes the change: panic")
	r.did("+a n=1")
	equal(r, n.Get(r.current(f).host.Snapshot()), 1)
}

func TestFixed(t *testing.T) {
	r, base, f, n, live := newRig(t), one("base"), one("f").Fixed(), number("n"), number("live").Live()
	r.ok(r.open("", base.Component("x", 1, r.opens("x")).Params(n),
		f.Component("a", 2, r.opens("a")).Needs(base).Params(live), f.Component("b", 1, r.opens("b"))))
	r.ok(r.edit("f = 'b'\nn = 1\nlive = 2"))
	r.did("+x +a")
	equal(r, r.pending("f")+r.pending("n"), "b1")
	equal(r, live.Get(r.current(f).host.Snapshot()), 2)
	r.says(r.logged(), "pending restart")
}

func TestRetained(t *testing.T) {
	r, btl, top, n := newRig(t), many("btl").Retained(), one("top"), number("n")
	follow := func(p *part) error {
		btl.OnActive(p.host, func(next []*part) error {
			if names(next) == "sm" {
				return errBroken
			}
			return nil
		}, func(now []*part) { r.note(names(now)) })
		return nil
	}
	r.ok(r.open("btl = '^ib'", btl.Component("sm", 3, r.opens("sm")).Params(n), btl.Component("tcp", 2, r.opens("tcp")),
		btl.Component("ib", 1, r.opens("ib")), top.Component("t", 1, r.opens("t", follow)).Needs(btl)))
	r.ok(r.edit("btl = 'tcp'"))
	r.status("sm", framework.Excluded, "stays open")
	r.fails(r.edit("btl = 'sm'"), "top/t vetoes")
	equal(r, r.active(btl), "tcp")
	r.ok(r.edit("btl = 'sm,tcp'"))
	r.ok(r.edit("btl = 'tcp,ib'\nn = 1"))
	equal(r, r.pending("btl")+" "+r.pending("n"), "tcp,ib 1")
	equal(r, r.active(btl), "sm,tcp")
	r.ok(r.close())
	r.did("+sm +tcp +t tcp sm,tcp -t -tcp -sm")
}

func TestRetainedGoesByTheCheckpointFilterInEffect(t *testing.T) {
	r, f := newRig(t), many("f").Retained()
	r.ok(r.open("mca_base_component_distill_checkpoint_ready = true", f.Component("a", 1, r.opens("a")).CheckpointReady(),
		f.Component("b", 1, r.opens("b")).CheckpointReady(), f.Component("c", 1, r.opens("c"))))
	r.ok(r.edit("f = '^a'"))
	equal(r, r.active(f), "b")
}

func TestWatchSwaps(t *testing.T) {
	r, f := newRig(t), one("f")
	r.opts.Watch = true
	r.ok(r.open("", f.Component("a", 2, r.opens("a")), f.Component("b", 1, r.opens("b"))))
	events := make(chan config.Event, 1)
	r.rt.Subscribe(func(event config.Event) { events <- event })
	r.ok(os.WriteFile(r.path, []byte("f = 'b'"), 0o600))
	r.ok((<-events).Err)
	equal(r, r.current(f).name, "b")
	equal(r, r.rt.Stats().Applied, 1)
	r.ok(r.rt.Close(context.Background()))
}
