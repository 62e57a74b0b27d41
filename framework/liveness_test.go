package framework_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// callingBack runs call once, from the named place, because of a reload.
func callingBack(r *rig, place string, call func() error) error {
	f, n, live := one("f"), number("n"), number("live").Live()
	result := make(chan error, 1)
	once := sync.OnceFunc(func() { result <- call() })
	at := func(here string) error {
		if here == place && r.rt != nil {
			once()
		}
		return nil
	}
	other := one("other")
	r.ok(r.open("", other.Component("o", 1, r.opens("o", func(p *part) error {
		p.host.OnVeto(func(*config.Snapshot) error { return at("veto") })
		p.host.OnChange(func(*config.Snapshot) { _ = at("change") })
		return nil
	})).Params(live), f.Component("a", 1, r.opens("a", func(p *part) error {
		p.host.OnClose(func(context.Context) error { return at("closer") })
		return at("open")
	})).Params(n)))
	r.rt.Subscribe(func(config.Event) { _ = at("subscriber") })
	r.ok(f.Use(r.rt, func(p *part) error {
		if err := r.edit("n = 1\nlive = 1"); !errors.Is(err, framework.ErrClosed) {
			r.ok(err)
		}
		return errors.Join(at("use"), work(p))
	}))
	return <-result
}

func TestCallingBackNeverHangs(t *testing.T) {
	for place, insideReload := range map[string]bool{"open": true, "veto": true, "change": true, "closer": false, "subscriber": false, "use": false} {
		t.Run("Reload from "+place, func(t *testing.T) {
			simulated(t, func(r *rig) {
				err := callingBack(r, place, func() error { return r.rt.Reload(context.Background()) })
				if insideReload {
					r.fails(err, "inside a reload")
				} else {
					r.ok(err)
				}
			})
		})
		t.Run("Close from "+place, func(t *testing.T) {
			simulated(t, func(r *rig) {
				r.fails(callingBack(r, place, func() error { return r.rt.Close(context.Background()) }), "closing")
				r.ok(r.close())
			})
		})
	}
}

func TestAHookMayDriveAnotherRuntime(t *testing.T) {
	r, other := newRig(t), newRig(t)
	other.ok(other.open(""))
	r.ok(callingBack(r, "veto", func() error { return errors.Join(other.edit(""), other.close()) }))
}

func TestCallingBackIntoAPause(t *testing.T) {
	simulated(t, func(r *rig) {
		f, n := one("f"), number("n")
		r.ok(r.open("", f.Component("a", 1, r.opens("a", func(p *part) error {
			if n.Get(p.host.Snapshot()) == 2 {
				return f.Use(r.rt, idle)
			}
			return nil
		})).Params(n).Stateful()))
		r.fails(f.Use(r.rt, func(*part) error { return r.edit("n = 1") }), "gave up waiting for 1 call of Use on f/a")
		r.fails(r.edit("n = 2"), "from inside the reload")
		r.did("+a")
	})
}

func TestCallerThatNeverLetsGo(t *testing.T) {
	simulated(t, func(r *rig) {
		f, n := one("f"), number("n")
		r.ok(r.open("", f.Component("a", 1, r.opens("a")).Params(n).Exclusive()))
		letGo := r.hold(f)
		r.fails(r.edit("n = 1"), "gave up waiting for 1 call of Use on f/a")
		r.ok(work(r.current(f)))
		ctx, cancel := context.WithTimeout(r.Context(), time.Second)
		defer cancel()
		r.fails(r.rt.Close(ctx), "still waits for 1 call of Use on f/a")
		r.did("+a")
		letGo()
		r.ok(r.rt.Close(ctx))
		r.did("-a")
	})
}

func TestOpenThatIgnoresItsContextDoesNotHangCallers(t *testing.T) {
	simulated(t, func(r *rig) {
		f, n := one("f"), number("n")
		r.ok(r.open("", f.Component("a", 1, r.opens("a", func(*part) error { time.Sleep(time.Hour); return nil })).Params(n).Exclusive()))
		reloaded := make(chan error)
		go func() { reloaded <- r.edit("n = 1") }()
		synctest.Wait()
		r.fails(f.Use(r.rt, idle), "still being replaced")
		r.ok(<-reloaded)
	})
}

func TestSlowSubscriber(t *testing.T) {
	simulated(t, func(r *rig) {
		f, n := one("f"), number("n")
		r.ok(r.open("", f.Component("a", 1, r.opens("a")).Params(n)))
		proceed, last := make(chan struct{}), 0
		r.rt.Subscribe(func(event config.Event) { <-proceed; last = n.Get(event.Snapshot) })
		for i := range 301 {
			r.ok(r.rt.Set(r.Context(), "n", strconv.Itoa(i)))
		}
		close(proceed)
		synctest.Wait()
		equal(r, last, 300)
	})
}

func TestCloseTwice(t *testing.T) {
	r, f := newRig(t), one("f")
	r.ok(r.open("", f.Component("a", 1, r.opens("a", func(p *part) error {
		p.host.OnClose(func(context.Context) error { r.note("first"); return errBroken })
		p.host.OnClose(func(context.Context) error { r.note("second"); panic("ouch") })
		return nil
	}))))
	r.fails(r.close(), "f/a did not close cleanly", "broken", "ouch")
	equal(r, errors.Is(r.close(), errBroken), true)
	r.did("+a -a second first")
	equal(r, f.Use(r.rt, idle), framework.ErrClosed)
	equal(r, r.edit(""), framework.ErrClosed)
}

func TestCloseRacingWithReloads(t *testing.T) {
	for round := range 100 {
		r, f, n := newRig(t), one("f"), number("n")
		c := f.Component("a", 1, r.opens("a", func(*part) error { return work() })).Params(n)
		if round%2 == 0 {
			c.Exclusive()
		}
		r.ok(r.open("", c))
		var racers sync.WaitGroup
		racers.Go(func() {
			for i := 0; r.rt.Set(t.Context(), "n", strconv.Itoa(i)) == nil; i++ {
				_ = work()
			}
		})
		for range round {
			r.ok(f.Use(r.rt, func(p *part) error { return work(p) }))
		}
		racers.Go(func() { equal(r, r.close(), nil) })
		r.ok(r.close())
		steps := strings.Join(r.steps, "")
		equal(r, strings.Count(steps, "-"), strings.Count(steps, "+"))
		racers.Wait()
	}
}
