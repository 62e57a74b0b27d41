package framework_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mca/mca/framework"
)

// waitsForRequest gives a module a closing step like a server's: it waits for one last request,
// which another goroutine serves. The first module's request reports to served.
func waitsForRequest(request func() error, served chan error) func(*part) error {
	first := true
	return func(p *part) error {
		if first {
			p.host.OnClose(func(context.Context) error {
				done := make(chan error)
				go func() { done <- request() }()
				served <- <-done
				return nil
			})
		}
		first = false
		return nil
	}
}

func takesOver(f *framework.One[*part]) func(*part) error {
	return func(p *part) error {
		if old, ok := f.Previous(p.host); ok {
			p.writes.Store(old.writes.Load())
		}
		return nil
	}
}

func write(p *part) error {
	p.writes.Add(1)
	return work(p)
}

func TestLastRequestOfAClosingServerReachesTheStoreBeforeTheCopy(t *testing.T) {
	simulated(t, func(r *rig) {
		store, server, n, served := one("store"), one("server"), number("n"), make(chan error, 1)
		request := func() error { return store.Use(r.rt, write) }
		r.ok(r.open("", store.Component("disk", 1, r.opens("disk", takesOver(store))).Params(n).Stateful(),
			server.Component("http", 1, r.opens("http", waitsForRequest(request, served))).Needs(store).Exclusive()))
		start := time.Now()
		r.ok(r.edit("n = 1"))
		r.ok(<-served)
		equal(r, time.Since(start) < time.Second, true)
		equal(r, r.current(store).writes.Load(), 1)
		r.did("+disk +http -http +disk +http -disk")
	})
}

func TestClosingStepThatWaitsForItsOwnFrameworkStallsOnlyForDrainTimeout(t *testing.T) {
	simulated(t, func(r *rig) {
		server, n, served := one("server"), number("n"), make(chan error, 1)
		request := func() error { return server.Use(r.rt, idle) }
		r.ok(r.open("", server.Component("http", 1, r.opens("http", takesOver(server), waitsForRequest(request, served))).Params(n).Exclusive().Stateful()))
		r.ok(server.Use(r.rt, write))
		start := time.Now()
		r.ok(r.edit("n = 1"))
		equal(r, time.Since(start), 5*time.Second)
		r.fails(<-served, "server/http is being replaced")
		r.says(r.logged(), "has not closed within 5s")
		equal(r, r.current(server).writes.Load(), 1)
	})
}

func TestDependentFlushesBeforeTheCopy(t *testing.T) {
	r, store, buffer, n := newRig(t), one("store"), one("buffer"), number("n")
	flushes := func(p *part) error {
		held, err := store.From(p.host)
		p.host.OnClose(func(context.Context) error { return errors.Join(write(held), store.Use(r.rt, write)) })
		return err
	}
	r.ok(r.open("", store.Component("s", 1, r.opens("s", takesOver(store), breaksAt(n, 2))).Params(n),
		buffer.Component("b", 1, r.opens("b", flushes)).Needs(store)))
	r.ok(r.edit("n = 1"))
	equal(r, r.current(store).writes.Load(), 2)
	r.fails(r.edit("n = 2"), "store/s failed")
	equal(r, r.current(store).writes.Load(), 4)
	r.ok(work(r.current(buffer)))
	r.ok(r.close())
}

func TestCloseLetsARunningCallMakeNestedOnes(t *testing.T) {
	simulated(t, func(r *rig) {
		early, late := one("early"), one("late")
		r.ok(r.open("", early.Component("e", 1, r.opens("e")), late.Component("l", 1, r.opens("l"))))
		letGo := r.hold(early, func() { equal(r, late.Use(r.rt, write), nil) })
		closed := make(chan error)
		go func() { closed <- r.close() }()
		time.Sleep(time.Minute)
		equal(r, late.Use(r.rt, idle), framework.ErrClosed)
		letGo()
		r.ok(<-closed)
		r.did("+e +l -l -e")
	})
}

func TestCloseThatGivesUpStillClosesWhatNoCallHolds(t *testing.T) {
	simulated(t, func(r *rig) {
		held := one("held")
		r.ok(r.open("", one("free").Component("f", 1, r.opens("f")), held.Component("h", 1, r.opens("h"))))
		letGo := r.hold(held)
		ctx, cancel := context.WithTimeout(r.Context(), time.Second)
		defer cancel()
		r.fails(r.rt.Close(ctx), "1 call of Use on held/h")
		r.did("+f +h -f")
		letGo()
		synctest.Wait()
		r.did("-h")
	})
}
