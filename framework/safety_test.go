package framework_test

import (
	"errors"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

func declinesAt(param *config.Param[int], value int) func(*part) error {
	return func(p *part) error {
		if param.Get(p.host.Snapshot()) == value {
			return declines(p)
		}
		return nil
	}
}

func TestEditThatMakesARunningModuleDeclineIsRejected(t *testing.T) {
	r, store, folder := newRig(t), one("store"), number("folder")
	r.ok(r.open("", store.Component("disk", 2, r.opens("disk", declinesAt(folder, 1))).Params(folder), store.Component("memory", 1, r.opens("memory"))))
	r.fails(r.edit("folder = 1"), "store/disk is running", "no device", "leave it out of the store list")
	r.did("+disk")
	r.ok(r.edit("folder = 1\nstore = '^disk'"))
	r.did("+memory -disk")
}

func TestEditThatMakesOneOfManyDeclineIsRejected(t *testing.T) {
	r, sinks, path := newRig(t), many("sink"), number("path")
	r.ok(r.open("", sinks.Component("file", 2, r.opens("file", declinesAt(path, 1))).Params(path).Exclusive(), sinks.Component("log", 1, r.opens("log"))))
	r.fails(r.edit("path = 1"), "sink/file is running")
	equal(r, r.active(sinks), "file,log")
}

func TestDependentMayDeclineOnlyWhenItsNeedIsAnotherComponent(t *testing.T) {
	r, conn, store, host := newRig(t), one("conn"), one("store"), number("host")
	wantsNetwork := func(p *part) error {
		c, _ := conn.From(p.host)
		if c.name != "net" || host.Get(c.host.Snapshot()) == 1 {
			return declines(p)
		}
		return nil
	}
	r.ok(r.open("", conn.Component("net", 2, r.opens("net")).Params(host), conn.Component("none", 1, r.opens("none")),
		store.Component("remote", 2, r.opens("remote", wantsNetwork)).Needs(conn), store.Component("memory", 1, r.opens("memory"))))
	r.fails(r.edit("host = 1"), "store/remote is running")
	r.ok(r.edit("conn = 'none'"))
	equal(r, r.current(store).name, "memory")
}

func TestPreviousWithoutStatefulLosesNoWrite(t *testing.T) {
	r, f, n := newRig(t), one("f"), number("n")
	takeOver := func(p *part) error {
		if old, ok := f.Previous(p.host); ok {
			p.writes.Store(old.writes.Load())
		}
		return work()
	}
	r.ok(r.open("", f.Component("a", 1, r.opens("a", takeOver)).Params(n)))
	var writes atomic.Int64
	stop := hammer(t, func() error {
		return f.Use(r.rt, func(p *part) error { defer p.writes.Add(1); writes.Add(1); return work(p) })
	})
	for i := range 100 {
		r.ok(r.rt.Set(t.Context(), "n", strconv.Itoa(i)))
	}
	stop()
	equal(r, r.current(f).writes.Load(), writes.Load())
}

func TestPreviousUnderACallThatNeverEndsRejectsTheEdit(t *testing.T) {
	simulated(t, func(r *rig) {
		f, n := one("f"), number("n")
		r.ok(r.open("", f.Component("a", 1, r.opens("a", func(p *part) error { f.Previous(p.host); return nil })).Params(n)))
		old := r.current(f)
		letGo := r.hold(f)
		r.fails(r.edit("n = 1"), "gave up waiting for 1 call of Use on f/a")
		letGo()
		equal(r, r.current(f), old)
	})
}

func TestDryRunOpensOnlyWhatIsSafe(t *testing.T) {
	r, journal, store, top, n := newRig(t), one("journal"), one("store"), one("top"), number("n")
	r.opts.DryRun = true
	r.ok(r.open("", journal.Component("file", 2, r.opens("file")).Params(n).Exclusive(), journal.Component("none", 1, r.opens("none")),
		store.Component("disk", 2, r.opens("disk")).Stateful().DryRunSafe(), store.Component("memory", 1, r.opens("memory")).Stateful(),
		top.Component("t", 1, r.opens("t")).Needs(journal)))
	r.did("+disk")
	r.status("file", framework.Untried, "running copy")
	r.status("none", framework.Outranked)
	r.status("t", framework.Untried, "needs journal/file")
	equal(r, errors.Is(journal.Use(r.rt, idle), framework.ErrUnavailable), true)
	r.ok(r.edit("n = 1\nstore = 'memory'"))
	r.did("-disk")
	r.ok(r.edit("journal = 'none'\nstore = 'memory'"))
	r.did("+none +t")
}
