package framework_test

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

func TestNeedIsOpenOnlyWhileAComponentThatIsTriedNeedsIt(t *testing.T) {
	for _, file := range []string{"cache = 'memory'", "cache_memory_priority = 9"} {
		r, conn, cache := newRig(t), one("conn"), one("cache")
		r.opts.Only = []string{"cache"}
		r.ok(r.open(file, conn.Component("net", 1, r.opens("net")), cache.Component("remote", 2, r.opens("remote")).Needs(conn),
			cache.Component("memory", 1, r.opens("memory"))))
		r.did("+memory")
		r.ok(r.edit(""))
		r.did("+net +remote -memory")
		r.ok(r.edit(file))
		r.did("+memory -remote -net")
	}
}

func TestOnlyTheNeedsOfARunningFixedModuleWaitForARestart(t *testing.T) {
	r, conn, audit, host := newRig(t), one("conn"), one("audit").Fixed(), number("host")
	r.ok(r.open("", conn.Component("net", 1, r.opens("net")).Params(host), audit.Component("file", 2, r.opens("file")),
		audit.Component("remote", 1, r.opens("remote")).Needs(conn)))
	r.ok(r.edit("host = 1"))
	r.did("+net +file +net -net")
}

func TestRequiredParameterCountsWhenItsComponentIsTried(t *testing.T) {
	r, store, folder := newRig(t), one("store"), number("folder")
	bucket := config.New("bucket", "", "").Required()
	components := []*framework.Component{
		store.Component("disk", 2, r.opens("disk", declinesAt(folder, 1))).Params(folder),
		store.Component("cloud", 1, r.opens("cloud")).Params(bucket),
	}
	r.fails(r.open("folder = 1", components...), "bucket is required")
	report, err := framework.Load(t.Context(), r.options("store = 'cloud'\nfolder = 'x'"), components...)
	r.ok(err)
	r.fails(report.Err(), "bucket is required", `folder = "x"`)

	r.ok(r.open("", components...))
	r.fails(r.edit("store = 'cloud'"), "bucket is required")
	r.ok(r.edit("store = 'cloud'\nbucket = 'b'"))
	r.fails(r.edit("store = 'cloud'\nbucket = ''"), "bucket is required, and is empty")
	r.did("+disk +cloud -disk")
}

func TestSetThatWaitsForRequireSeesItsResult(t *testing.T) {
	r, sinks := newRig(t), many("sink").Retained()
	opening, proceed := make(chan struct{}), make(chan struct{})
	r.opts.Only = []string{"base"}
	r.ok(r.open("sink = 'a'", one("base").Component("x", 1, r.opens("x")), sinks.Component("b", 1, r.opens("b")),
		sinks.Component("a", 2, r.opens("a", func(*part) error { close(opening); <-proceed; return nil }))))
	var calls sync.WaitGroup
	calls.Go(func() { equal(r, r.rt.Require(t.Context(), sinks), nil) })
	<-opening
	calls.Go(func() { equal(r, r.rt.Set(t.Context(), "sink", "a,b"), nil) })
	close(proceed)
	calls.Wait()
	equal(r, r.pending("sink"), "a,b")
}

func TestParameterThatIsReadButNotListed(t *testing.T) {
	r, region, unread := newRig(t), number("region"), number("unread")
	reads := func(p *part) error { region.Get(p.host.Snapshot()); return nil }
	r.opts.Params = []config.Descriptor{region, unread}
	r.ok(r.open("", one("store").Component("cloud", 1, r.opens("cloud", reads)), one("audit").Fixed().Component("file", 1, r.opens("file", reads))))
	r.ok(r.edit("unread = 1\nstore_cloud_verbose = -1"))
	r.did("+cloud +file")
	r.ok(r.edit("region = 1"))
	r.did("+cloud -cloud")
	r.says(r.logged(), "audit/file read region when it opened")
	setting, err := r.rt.Snapshot().Lookup("region")
	r.ok(err)
	equal(r, setting.Applies, config.AppliesByReopening)
}

func TestChangingADeclarationLeavesARunningRuntimeAlone(t *testing.T) {
	r, f, n := newRig(t), one("f"), number("n")
	c := f.Component("a", 1, r.opens("a")).Params(n)
	r.ok(r.open("", c))
	c.Exclusive().Needs(one("other")).Params(number("late"))
	f.Fixed()
	r.ok(r.edit("n = 1"))
	r.did("+a +a -a")
	equal(r, len(r.rt.Components()[0].Needs), 0)
}

func writeToNilMap(*part) error {
	var counts map[string]int
	counts["a"]++ //nolint:staticcheck // the panic is what is tested
	return nil
}

func TestPanicSaysWhereItHappened(t *testing.T) {
	r := newRig(t)
	r.fails(r.open("", one("f").Component("a", 1, r.opens("a", writeToNilMap))), "nil map", "writeToNilMap, needs_test.go:")
	r.says(r.logged(), "goroutine ", "writeToNilMap")
}

func TestWarningsSurviveAFailedOpen(t *testing.T) {
	for quiet, logged := range map[bool]int{false: 1, true: 0} {
		r := newRig(t)
		r.opts.Quiet = quiet
		err := r.open("other = 1", one("f").Component("a", 1, r.opens("a", func(*part) error { return errBroken })))
		equal(r, errors.Is(err, errBroken), true)
		equal(r, strings.Count(r.logged(), "unknown setting other"), logged)
		failure, _ := errors.AsType[*framework.OpenError](err)
		r.says(failure.Warnings[0].Message, "unknown setting other")
	}
}

func TestValuesThatWaitForARestartAreCheckedWithTheOthers(t *testing.T) {
	r, low, high := newRig(t), number("low"), number("high").Live()
	ordered := config.NewCheck(func(s *config.Snapshot) error {
		if low.Get(s) > high.Get(s) {
			return errBroken
		}
		return nil
	}, low, high)
	r.ok(r.open("low = 5\nhigh = 9", one("f").Fixed().Component("a", 1, r.opens("a")).Params(low, high).Checks(ordered)))
	r.fails(r.edit("low = 1\nhigh = 2"), "needs a restart")
}

func TestFailureToOpenGivesThePlaceOfTheValue(t *testing.T) {
	r, n, other := newRig(t), number("n"), number("other")
	c := one("f").Component("a", 1, r.opens("a", breaksAt(n, 2))).Params(other, n)
	r.fails(r.open("n = 2", c), `broken, with n = "2" (`, "params.toml:1)")
	r.ok(r.open("other = 1", c))
	r.fails(r.edit("other = 1\nn = 2"), `broken, with n = "2" (`, "params.toml:2)")
}
