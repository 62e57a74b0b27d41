package framework_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/frameworktest"
)

// An outage makes a component decline for as long as it lasts.
type outage struct{ atomic.Bool }

func (o *outage) setup(p *part) error {
	if o.Load() {
		return declines(p)
	}
	return nil
}

// pass moves the simulated clock on, and lets all that is due happen.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// events returns a function that gives the module changes since its last call.
func (r *rig) events() func() string {
	events := make(chan config.Event, 1000)
	r.rt.Subscribe(func(e config.Event) { events <- e })
	return func() string {
		synctest.Wait()
		var all []string
		for len(events) > 0 {
			all = append(all, fmt.Sprint((<-events).Modules))
		}
		return strings.Join(all, " ")
	}
}

func (r *rig) health(want framework.HealthState, words ...string) {
	r.Helper()
	health := r.rt.Health()
	equal(r, health.State, want)
	r.says(strings.Join(health.Reasons, "\n"), words...)
}

func TestAGoroutineEndsWithItsModule(t *testing.T) {
	simulated(t, func(r *rig) {
		f := one("f")
		r.ok(r.open("", f.Component("a", 1, r.opens("a"))))
		h := r.current(f).host
		h.Go(func(context.Context) error { return nil })
		h.Go(func(ctx context.Context) error {
			<-ctx.Done()
			time.Sleep(time.Second)
			r.note("ended")
			return ctx.Err()
		})
		h.Go(func(ctx context.Context) error { <-ctx.Done(); return errBroken })
		pass(time.Hour)
		r.status("a", framework.Selected)
		r.fails(r.close(), "f/a", "broken")
		h.Go(func(context.Context) error { r.note("late"); return nil })
		pass(0)
		r.did("+a ended -a")
		r.health(framework.Down, "closed")
	})
}

func TestADryRunStartsNoGoroutineAndNoRetry(t *testing.T) {
	simulated(t, func(r *rig) {
		f := one("f")
		r.opts.DryRun = true
		tried := func(p *part) error { r.note("tried"); return declines(p) }
		r.ok(r.open("", f.Component("a", 2, r.opens("a", tried)).Retry(time.Second, time.Second), f.Component("b", 1, r.opens("b"))))
		r.current(f).host.Go(func(context.Context) error { r.note("ran"); return nil })
		pass(time.Hour)
		r.did("tried +b")
	})
}

func TestAModuleThatFailsHasItsCauseAndTime(t *testing.T) {
	for cause, run := range map[string]func(context.Context) error{
		"broken":     func(context.Context) error { return errBroken },
		"panic: bad": func(context.Context) error { panic("bad") },
	} {
		simulated(t, func(r *rig) {
			f := one("f")
			r.ok(r.open("", f.Component("a", 2, r.opens("a")), f.Component("b", 1, r.opens("b"))))
			events, failedAt := r.events(), time.Now()
			r.current(f).host.Go(run)
			pass(time.Hour)
			r.did("+a -a")
			r.status("a", framework.Failed, cause)
			equal(r, r.rt.Components()[0].Since, failedAt)
			equal(r, r.rt.Components()[0].RetryAt.IsZero(), true)
			r.fails(f.Use(r.rt, idle), cause)
			r.health(framework.Down, "f/a failed: "+cause)
			r.says(events(), "[f/a failed ("+cause)
			r.says(r.logged(), `"level":"error"`, "f/a failed")

			r.ok(r.rt.Reload(r.Context()))
			equal(r, events(), "[f/a recovered]")
			r.health(framework.Healthy)
		})
	}
}

func TestAStandInServesAndDependentsFollow(t *testing.T) {
	simulated(t, func(r *rig) {
		f, g := one("f"), one("g")
		var night outage
		r.ok(r.open("", f.Component("a", 2, r.opens("a", night.setup)).Retry(time.Second, time.Minute),
			f.Component("b", 1, r.opens("b")), g.Component("user", 1, r.opens("user")).Needs(f)))
		events, failedAt := r.events(), time.Now()
		r.did("+a +user")

		night.Store(true)
		r.ok(r.rt.Fail(r.Context(), "f/a", errBroken))
		equal(r, events(), "[f/a failed (broken) f/b opened g/user reopened]")
		pass(time.Hour)
		r.did("+b +user -user -a")
		equal(r, events(), "")
		r.status("a", framework.Failed, "no device")
		r.status("b", framework.Selected, "stands in for a")
		equal(r, r.rt.Components()[0].Since, failedAt)
		equal(r, r.rt.Components()[0].RetryAt.After(time.Now()), true)
		r.health(framework.Degraded, "f/a failed")

		night.Store(false)
		pass(time.Minute)
		r.did("+a +user -user -b")
		equal(r, events(), "[f/a recovered f/b closed g/user reopened]")
		r.health(framework.Healthy)
	})
}

func TestNoUseFailsAroundAStandIn(t *testing.T) {
	for _, exclusive := range []bool{false, true} {
		r, f := newRig(t), one("f")
		a := f.Component("a", 2, r.opens("a")).Retry(time.Millisecond, time.Millisecond)
		if exclusive {
			a.Exclusive()
		}
		r.ok(r.open("", a, f.Component("b", 1, r.opens("b"))))
		stop := hammer(t, func() error { return f.Use(r.rt, func(p *part) error { return work(p) }) })
		for range 20 {
			frameworktest.Fail(t, r.rt, "f/a", errBroken)
			frameworktest.AwaitRecovery(t, r.rt, "f/a")
		}
		stop()
	}
}

func TestAStatefulModuleGetsNoStandInAndKeepsItsState(t *testing.T) {
	simulated(t, func(r *rig) {
		f, g := one("f"), one("g")
		var night outage
		inherits := func(p *part) error {
			if old, ok := f.Previous(p.host); ok {
				p.writes.Store(old.writes.Load())
			}
			return nil
		}
		r.ok(r.open("", f.Component("a", 2, r.opens("a", night.setup, inherits)).Stateful().Retry(time.Second, time.Second),
			f.Component("b", 1, r.opens("b", inherits)), g.Component("user", 1, r.opens("user")).Needs(f)))
		r.current(f).writes.Store(7)
		night.Store(true)
		r.ok(r.rt.Fail(r.Context(), "f/a", errBroken))
		equal(r, errors.Is(f.Use(r.rt, idle), errBroken), true)
		equal(r, errors.Is(g.Use(r.rt, idle), errBroken), true)
		pass(time.Minute)
		r.did("+a +user -user -a")
		r.health(framework.Down, "f/a failed", "g/user declined: it needs f")

		night.Store(false)
		pass(time.Second)
		r.did("+a +user")
		equal(r, r.current(f).writes.Load(), 7)

		night.Store(true)
		r.ok(r.rt.Fail(r.Context(), "f/a", errBroken))
		r.ok(r.edit("f = 'b'"))
		equal(r, r.current(f).writes.Load(), 7)
	})
}

func TestAmongManyTheOthersServeUnlessWorkWouldBeSkipped(t *testing.T) {
	for kind, want := range map[string]framework.HealthState{"plain": framework.Degraded, "stateful": framework.Down, "ordered": framework.Down} {
		simulated(t, func(r *rig) {
			f, g := many("f"), one("g")
			a := f.Component("a", 2, r.opens("a"))
			switch kind {
			case "stateful":
				a.Stateful()
			case "ordered":
				f.Ordered()
			}
			takes := func(p *part) error { _, err := f.From(p.host); return err }
			r.ok(r.open("", a, f.Component("b", 1, r.opens("b")), g.Component("user", 1, r.opens("user", takes)).Needs(f)))
			r.ok(r.rt.Fail(r.Context(), "f/a", errBroken))
			r.health(want, "f/a failed")
			equal(r, errors.Is(f.Use(r.rt, func([]*part) error { return nil }), errBroken), want == framework.Down)
			equal(r, errors.Is(f.UseNamed(r.rt, "a", idle), errBroken), true)
			r.ok(f.UseNamed(r.rt, "b", idle))

			r.ok(r.rt.Set(r.Context(), "f", "b"))
			r.health(framework.Healthy)
			r.ok(g.Use(r.rt, idle))
		})
	}
}

func TestRetriesBackOffWithJitter(t *testing.T) {
	simulated(t, func(r *rig) {
		f := one("f")
		tries := make(chan time.Time, 100)
		tried := func(p *part) error { tries <- time.Now(); return declines(p) }
		r.ok(r.open("", f.Component("a", 1, r.opens("a", tried)).Retry(time.Second, 8*time.Second)))
		r.health(framework.Down, "f/a declined")
		last, waits := <-tries, map[time.Duration]bool{}
		for i := range 20 {
			now, usual := <-tries, time.Second<<min(i, 3)
			wait := now.Sub(last)
			if wait < max(time.Second, usual*3/4) || wait > min(8*time.Second, usual*5/4) {
				r.Errorf("wait %d is %s", i, wait)
			}
			last, waits[wait] = now, true
		}
		equal(r, len(waits) > 15, true)
		equal(r, strings.Count(r.logged(), "\n"), 1)

		r.ok(r.rt.SetAll(r.Context(), map[string]string{"f_a_retry_first": "2562047h", "f_a_retry_most": "2562047h"}))
		pass(time.Minute)
		for len(tries) > 0 {
			<-tries
		}
		r.ok(r.rt.SetAll(r.Context(), map[string]string{"f_a_retry_first": "1s", "f_a_retry_most": "1s"}))
		pass(time.Second)
		equal(r, len(tries) > 0, true)
	})
}

func TestAFlappingModuleDoesNotFloodTheLog(t *testing.T) {
	simulated(t, func(r *rig) {
		f := one("f")
		flaps := func(p *part) error {
			p.host.OnClose(func(context.Context) error { return errBroken })
			p.host.Go(func(context.Context) error { panic("bad") })
			return nil
		}
		r.ok(r.open("", f.Component("a", 2, r.opens("a", flaps)).Retry(time.Millisecond, 10*time.Millisecond), f.Component("b", 1, r.opens("b"))))
		pass(2 * time.Second)
		log := r.logged()
		equal(r, strings.Count(log, "\n"), 3*6) // outages, panics and errors in closing
		r.says(log, "left out")
	})
}

func TestARetryThatHangsGivesWayToAReload(t *testing.T) {
	simulated(t, func(r *rig) {
		f, n := one("f"), number("f_b_n")
		var opens atomic.Int32
		hangs := func(ctx context.Context, _ *framework.Host) (*part, error) {
			if opens.Add(1) == 1 {
				return nil, framework.ErrUnavailable
			}
			<-ctx.Done()
			return nil, ctx.Err()
		}
		r.ok(r.open("", f.Component("a", 2, hangs).Retry(time.Millisecond, time.Millisecond), f.Component("b", 1, r.opens("b")).Params(n)))
		pass(time.Second)
		r.logged()
		start := time.Now()
		r.ok(r.rt.Set(r.Context(), "f_b_n", "1"))
		equal(r, time.Since(start) <= 200*time.Millisecond, true)
		equal(r, strings.Count(r.logged(), "\n"), 1)
		pass(time.Second)
		equal(r, opens.Load(), 3)
	})
}

func TestOnlyAnExplicitReloadRetriesWhatDeclined(t *testing.T) {
	r, f := newRig(t), one("f")
	var night outage
	night.Store(true)
	r.ok(r.open("", f.Component("a", 2, r.opens("a", night.setup)), f.Component("b", 1, r.opens("b"))))
	r.health(framework.Healthy)
	r.ok(r.rt.Reload(t.Context()))
	night.Store(false)
	r.ok(r.rt.Set(t.Context(), "f_base_verbose", "-1"))
	r.did("+b")
	r.ok(r.rt.Reload(t.Context()))
	r.did("+a -b")
}

func TestAStandInThatCannotOpenIsReported(t *testing.T) {
	simulated(t, func(r *rig) {
		f := one("f")
		r.ok(r.open("", f.Component("a", 2, r.opens("a")).Retry(time.Second, time.Second), f.Component("b", 1, r.opens("b", func(*part) error { return errBroken }))))
		events := r.events()
		r.ok(r.rt.Fail(r.Context(), "f/a", nil))
		r.says(events(), "f/a failed", "f/b failed (broken")
		pass(2 * time.Second)
		r.health(framework.Healthy)
	})
}

func TestAModuleThatCannotGoBackIsReportedAndRetried(t *testing.T) {
	simulated(t, func(r *rig) {
		f, n := one("f"), number("f_a_n")
		var night outage
		r.ok(r.open("", f.Component("a", 1, r.opens("a", night.setup)).Params(n).Exclusive().Retry(time.Second, time.Second)))
		events := r.events()
		night.Store(true)
		r.fails(r.edit("f_a_n = 1"), "no device")
		r.says(events(), "f/a closed")
		r.health(framework.Down, "no device")
		night.Store(false)
		pass(time.Second)
		equal(r, n.Get(r.current(f).host.Snapshot()), 0)
	})
}

func TestAFixedModuleThatFailsIsNotRetried(t *testing.T) {
	simulated(t, func(r *rig) {
		f := one("f").Fixed()
		r.ok(r.open("", f.Component("a", 1, r.opens("a")).Retry(time.Second, time.Second)))
		r.ok(r.rt.Fail(r.Context(), "f/a", errBroken))
		pass(time.Minute)
		r.ok(r.rt.Reload(r.Context()))
		r.fails(r.rt.Reopen(r.Context(), "f/a"), "until a restart")
		r.fails(f.Use(r.rt, idle), "broken")
		r.ok(r.close())
		r.did("+a -a")
	})
}

func TestReopen(t *testing.T) {
	simulated(t, func(r *rig) {
		f := many("sink")
		var night outage
		r.ok(r.open("[sink]\nexclude = 'null'\n[sink.file.a]\n[sink.file.b]",
			f.Component("file", 1, r.opensInstance("file", night.setup)).Named().Alias("disk"), f.Component("null", 1, r.opens("null"))))
		events := r.events()
		r.did("+a +b")
		r.ok(r.rt.Reopen(r.Context(), "sink/file"))
		r.did("+a +b -b -a")
		equal(r, events(), "[sink/file/a reopened sink/file/b reopened]")
		r.ok(r.rt.Reopen(r.Context(), "Sink/disk/b"))
		r.did("+b -b")

		night.Store(true)
		r.fails(r.rt.Reopen(r.Context(), "sink/file"), "no device")
		r.did("")
		r.ok(r.rt.Fail(r.Context(), "sink/file/a", errBroken))
		r.fails(r.rt.Reopen(r.Context(), "sink/file/a"), "no device")
		r.health(framework.Degraded, "sink/file/a")
		night.Store(false)
		r.ok(r.rt.Reopen(r.Context(), "sink/file/a"))
		r.did("-a +a")

		for name, want := range map[string]string{"": "sink/file", "sink": "sink/file", "sink/file/c": "sink/file/c", "sink/null": "excluded"} {
			r.fails(r.rt.Reopen(r.Context(), name), want)
			r.fails(r.rt.Fail(r.Context(), name, errBroken), "no module")
		}
		r.ok(r.close())
		equal(r, errors.Is(r.rt.Reopen(r.Context(), "sink/file"), framework.ErrClosed), true)
	})
}

func TestSlogGetsEachEntryWithItsFields(t *testing.T) {
	r, f := newRig(t), one("f")
	opts := r.options("f_a_verbose = 10")
	opts.Logger = config.Slog(slog.New(slog.NewTextHandler(r, nil)))
	rt := frameworktest.Open(t, opts, map[string]string{"f_a_verbose": "10"}, f.Component("a", 1, r.opens("a")))
	frameworktest.Fail(t, rt, "f/a", errBroken)
	r.says(r.logged(), "level=INFO msg=opened component=f/a", `level=ERROR msg="modules: f/a failed (broken)"`)
}

func TestAnotherServesForADependentOfAFixedModuleThatFails(t *testing.T) {
	simulated(t, func(r *rig) {
		f, g := one("f").Fixed(), one("g")
		r.ok(r.open("", f.Component("a", 1, r.opens("a")), g.Component("user", 2, r.opens("user")).Needs(f), g.Component("alone", 1, r.opens("alone"))))
		r.ok(r.rt.Fail(r.Context(), "f/a", errBroken))
		equal(r, r.current(g).name, "alone")
	})
}
