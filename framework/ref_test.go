package framework_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/mca/mca/framework"
)

// reach notes which module a Ref gives.
func (r *rig) reach(ref framework.Ref[*part]) error {
	return ref.Use(func(p *part) error { r.note(">" + p.name); return work(p) })
}

// reachesAtBothEnds is a setup that calls f while its module opens, and while it closes.
func (r *rig) reachesAtBothEnds(f *framework.One[*part]) func(*part) error {
	return func(p *part) error {
		ref := f.Ref(p.host)
		p.host.OnClose(func(context.Context) error { return r.reach(ref) })
		return r.reach(ref)
	}
}

func TestARefOutlivesASwapBehindIt(t *testing.T) {
	r, f, g := newRig(t), one("f"), one("g")
	r.ok(r.open("", g.Component("user", 1, r.opens("user", r.reachesAtBothEnds(f))).Uses(f),
		f.Component("a", 2, r.opens("a")).Exclusive(), f.Component("b", 1, r.opens("b")).Stateful()))
	r.did("+a >a +user")
	ref := f.Ref(r.current(g).host)
	stop := hammer(t, func() error {
		return g.Use(r.rt, func(*part) error { return ref.Use(func(p *part) error { return work(p) }) })
	})
	r.ok(r.edit("f = 'b'"))
	stop()
	r.ok(r.reach(ref))
	r.did("-a +b >b")
	r.ok(r.close())
	r.did("-user >b -b")
	equal(r, errors.Is(r.reach(ref), framework.ErrClosed), true)
}

func TestAGoroutineUsesItsRefFromStartToEnd(t *testing.T) {
	simulated(t, func(r *rig) {
		f, g := one("f"), one("g")
		starts := func(p *part) error {
			ref := f.Ref(p.host)
			p.host.Go(func(ctx context.Context) error {
				err := r.reach(ref)
				<-ctx.Done()
				return errors.Join(err, r.reach(ref))
			})
			pass(0)
			return nil
		}
		r.ok(r.open("", f.Component("a", 1, r.opens("a")), g.Component("user", 1, r.opens("user", starts)).Uses(f)))
		pass(0)
		r.did("+a +user >a")
		r.ok(r.close())
		r.says(strings.Join(r.steps, " "), ">a -a")
	})
}

func TestAUsedFrameworkOutlastsItsLastUser(t *testing.T) {
	simulated(t, func(r *rig) {
		f, g := one("f"), one("g")
		r.opts.Only = []string{"g"}
		r.ok(r.open("", f.Component("a", 1, r.opens("a")),
			g.Component("user", 2, r.opens("user", r.reachesAtBothEnds(f))).Uses(f), g.Component("alone", 1, r.opens("alone"))))
		r.did("+a >a +user")
		ref := f.Ref(r.current(g).host)
		letGo := r.hold(g, func() { r.ok(r.reach(ref)) })
		r.ok(r.edit("g = 'alone'"))
		r.fails(f.Use(r.rt, idle), "without it")
		letGo()
		pass(0)
		r.did("+alone >a -user >a -a")
		r.fails(r.reach(ref), "without it")
	})
}

func TestRefNamedFollowsItsInstance(t *testing.T) {
	r, g := newRig(t), one("g")
	s := newSinks(r)
	r.ok(r.open("[sink.file.a]", s.file, g.Component("user", 1, r.opens("user")).Uses(s)))
	h := r.current(g).host
	named, all := s.RefNamed(h, "file/b"), s.Ref(h)
	r.fails(r.reach(named), "no module")
	r.ok(r.edit("[sink.file.a]\n[sink.file.b]"))
	r.ok(r.reach(named))
	r.ok(all.Use(func(parts []*part) error { r.note(names(parts)); return nil }))
	r.did("+a +user +b >b a,b")
}

func TestARefNeedsItsDeclaration(t *testing.T) {
	r, f, g := newRig(t), one("f"), one("g")
	r.fails(r.open("", f.Component("a", 1, r.opens("a")), g.Component("user", 1, r.opens("user", r.reachesAtBothEnds(f)))), "without declaring Uses")
}
