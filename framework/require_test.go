package framework_test

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"testing"

	"github.com/mca/mca/framework"
)

// A lateRig has opened only early. Its framework late needs base, and late's module reads size.
type lateRig struct {
	*rig
	base, late *framework.One[*part]
}

func newLateRig(t *testing.T, file string, setups ...func(*part) error) lateRig {
	r := lateRig{newRig(t), one("base"), one("late")}
	size := number("late_size")
	r.opts.Only = []string{"early"}
	r.ok(r.open(file,
		one("early").Component("e", 1, r.opens("e")),
		r.late.Component("l", 1, r.opens("l", append(setups, breaksAt(size, 13))...)).Params(size).Needs(r.base).Exclusive(),
		r.base.Component("b", 1, r.opens("b")),
		one("never").Component("n", 1, r.opens("n"))))
	r.did("+e")
	return r
}

func (r lateRig) require() error { return r.rt.Require(r.Context(), r.late) }

func TestRequireOpensOnceAndJoinsTheLifeCycle(t *testing.T) {
	r := newLateRig(t, "")
	r.ok(r.edit("late_size = 1"))
	r.fails(r.late.Use(r.rt, idle), "opened without it")
	r.ok(errors.Join(r.require(), r.require(), r.rt.Require(r.Context(), r.base)))
	r.did("+b +l")
	r.status("l", framework.Selected)
	equal(r.rig, r.current(r.late).name, "l")
	r.ok(r.edit("late_size = 2"))
	r.did("-l +l")
	r.ok(r.close())
	r.did("-l -b -e")
	equal(r.rig, r.require(), framework.ErrClosed)
}

func TestFailedRequireChangesNothing(t *testing.T) {
	r := newLateRig(t, "late_size = 13")
	err := r.require()
	_, isOpenError := errors.AsType[*framework.OpenError](err)
	equal(r.rig, isOpenError && errors.Is(err, errBroken), true)
	r.did("+b -b")
	equal(r.rig, len(r.rt.Components()), 1)
	r.ok(r.edit(""))
	r.ok(r.require())
	r.did("+b +l")
	r.fails(r.rt.Require(r.Context(), one("stranger")), "stranger", "no component")
}

func TestRequireFromAnOpenFunction(t *testing.T) {
	var r lateRig
	r = newLateRig(t, "", func(*part) error { return r.require() })
	r.fails(r.require(), "from inside")
}

func TestCloseInterruptsRequire(t *testing.T) {
	r, slow, begun := newRig(t), one("slow"), make(chan struct{})
	r.opts.Only = []string{"early"}
	r.ok(r.open("", one("early").Component("e", 1, r.opens("e")),
		slow.Component("s", 1, func(ctx context.Context, h *framework.Host) (*part, error) {
			close(begun)
			<-ctx.Done()
			return r.opens("s")(ctx, h)
		})))
	var requiring sync.WaitGroup
	requiring.Go(func() { _ = r.rt.Require(r.Context(), slow) })
	<-begun
	r.ok(r.close())
	r.did("+e +s -s -e")
	requiring.Wait()
}

func TestRequireRacesWithReloads(t *testing.T) {
	for range 20 {
		r := newLateRig(t, "")
		var callers sync.WaitGroup
		for i := range 4 {
			callers.Go(func() {
				if err := errors.Join(r.rt.Set(r.Context(), "late_size", strconv.Itoa(i)), r.require()); err != nil {
					t.Error(err)
				}
			})
		}
		callers.Wait()
		late := r.current(r.late)
		equal(r.rig, late.host.Snapshot(), r.rt.Snapshot())
		r.ok(r.close())
		equal(r.rig, late.closed.Load(), true)
	}
}
