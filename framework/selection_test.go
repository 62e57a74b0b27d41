package framework_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

func TestLists(t *testing.T) {
	for _, c := range []struct{ file, env, active, warning, failure string }{
		{active: "self,sm,tcp"},
		{file: `btl = "tcp, SELF"`, active: "self,tcp"},
		{file: `btl = ["self", "tcp"]`, active: "self,tcp"},
		{file: `btl = "^sm,tcp"`, active: "self"},
		{file: `btl = "^^sm"`, active: "self,tcp"},
		{file: "[btl]\ninclude = ['self', 'vader']", active: "self,sm"},
		{file: "[btl]\nexclude = ['vader']", active: "self,tcp"},
		{file: `btl_base_include = "self"`, active: "self"},
		{file: `btl_base_exclude = "tcp"`, active: "self,sm"},
		{file: "[btl]\ninclude = ['self']\nexclude = ['self']", active: "self", warning: "exclude"},
		{file: `btl = "self"`, env: "OMPI_MCA_btl_base_exclude=sm", active: "self,tcp"},
		{file: `btl = "self"`, env: "OMPI_MCA_btl=", active: "self,sm,tcp"},
		{env: "TRANSPORT=self", active: "self"},
		{file: `btl = "^sm"`, env: "TRANSPORT=self", active: "self,tcp"},
		{file: `btl = "self,debug"`, active: "debug,self"},
		{file: `btl = "tcp"`, active: "tcp", warning: "leaves out self: it cannot reach itself"},
		{file: `btl = "^ib"`, active: "self,sm,tcp", warning: "ib"},
		{file: `btl_tcp_priority = 99`, active: "tcp,self,sm"},
		{file: `btl.vader.priority = -1`, active: "self,tcp"},
		{file: `mca_base_component_distill_checkpoint_ready = true`, active: "self,tcp"},
		{file: "btl = 'self,vader'\nmca_base_component_distill_checkpoint_ready = true", failure: "names sm, which is not checkpoint-ready"},
		{file: `btl = "self,tpc"`, failure: "tpc"},
		{file: `btl = "self,^sm"`, failure: "^"},
		{file: `btl = "^self,sm,tcp,debug"`, failure: "no btl component is left"},
		{file: `btl = "^self,sm,tcp"`, failure: "no btl component is left"},
		{file: "btl = 'self'\nbtl_self_priority = -1", failure: "no btl component is left"},
		{file: `btl_tcp_priorty = 1`, failure: "btl_tcp_priority"},
	} {
		t.Run(c.file+c.env, func(t *testing.T) {
			r, btl := newRig(t), many("btl").Expects("self", "it cannot reach itself").FromEnv("TRANSPORT")
			r.env = strings.Fields(c.env)
			err := r.open(c.file,
				btl.Component("tcp", 10, r.opens("tcp")).CheckpointReady(),
				btl.Component("sm", 20, r.opens("sm")).Alias("vader"),
				btl.Component("self", 30, r.opens("self")).CheckpointReady(),
				btl.Component("debug", 40, r.opens("debug")).OnRequest())
			if c.failure != "" {
				r.fails(err, c.failure, "params.toml:")
				equal(r, errors.As(err, new(*config.Error)), true)
				r.did("")
				return
			}
			r.ok(err)
			equal(r, r.active(btl), c.active)
			log := r.logged()
			r.says(log, c.warning)
			equal(r, log == "", c.warning == "")
		})
	}
}

func TestStatesAndReasons(t *testing.T) {
	r, f := newRig(t), one("f")
	r.ok(r.open("f = '^listed'\nmca_base_component_distill_checkpoint_ready = true",
		f.Component("low", 1, r.opens("low")).CheckpointReady(),
		f.Component("winner", 0, r.opens("winner")).CheckpointReady().PriorityFrom(func() int { return 5 }),
		f.Component("tie", 5, r.opens("tie")).CheckpointReady(),
		f.Component("absent", 9, r.opens("absent", declines)).CheckpointReady(),
		f.Component("listed", 9, r.opens("listed")),
		f.Component("unready", 9, r.opens("unready")),
		f.Component("shy", 9, r.opens("shy")).CheckpointReady().OnRequest(),
		f.Component("never", -1, r.opens("never"))))
	r.did("+winner")
	r.status("winner", framework.Selected, "higher priority declined")
	r.status("tie", framework.Outranked, "winner has the same priority")
	r.status("low", framework.Outranked, "winner has the higher priority, 5")
	r.status("absent", framework.Declined, "no device")
	r.status("listed", framework.Excluded, `f = "^listed"`, "params.toml:1")
	r.status("unready", framework.Excluded, "checkpoint-ready", "params.toml:2")
	r.status("shy", framework.Excluded, "only on request")
	r.status("never", framework.Excluded, "f_never_priority", "negative")
	r.ok(r.edit("f = 'shy'"))
	r.status("shy", framework.Selected, "only candidate")
	r.ok(r.edit("f_low_priority = 10"))
	r.status("low", framework.Selected, "highest priority")
}

func TestFailedOpenLeavesNothingOpen(t *testing.T) {
	r, base, f := newRig(t), one("base"), one("f")
	err := r.open("", base.Component("b", 1, r.opens("b")), f.Component("good", 1, r.opens("good")),
		f.Component("bad", 2, r.opens("bad", func(p *part) error {
			p.host.OnClose(func(context.Context) error { r.note("tidied"); return nil })
			return errBroken
		})).Needs(base))
	r.fails(err, "f/bad failed to open: broken")
	r.did("+b tidied -b")
	failure, _ := errors.AsType[*framework.OpenError](err)
	equal(r, errors.Is(err, errBroken), true)
	equal(r, failure.Components[1].State, framework.Failed)
	r.says(failure.Components[2].Reason, "not tried")
}

func TestNoWinner(t *testing.T) {
	r, f := newRig(t), one("f")
	c := f.Component("a", 1, r.opens("a", declines))
	r.fails(r.open("", c), "a declined: no device")
	f.Optional()
	r.ok(r.open("", c))
	r.fails(f.Use(r.rt, idle), "a declined: no device")
	r.ok(r.edit("f = '^a'"))
	r.fails(f.Use(r.rt, idle), "a excluded")
	equal(r, errors.Is(f.Use(r.rt, idle), framework.ErrUnavailable), true)
}

func TestOptionalNeedComesAndGoes(t *testing.T) {
	r, extra, f := newRig(t), one("extra").Optional(), one("f")
	var missing bool
	r.ok(r.open("", extra.Component("x", 1, r.opens("x")).OnRequest(), f.Component("a", 1, r.opens("a", func(p *part) error {
		_, err := extra.From(p.host)
		missing = errors.Is(err, framework.ErrUnavailable)
		return nil
	})).Needs(extra)))
	equal(r, missing, true)
	r.ok(r.edit("extra = 'x'"))
	equal(r, missing, false)
	r.ok(r.edit(""))
	r.did("+a +x +a -a +a -a -x")
}

func TestAliasInParameterNames(t *testing.T) {
	r, f, size := newRig(t), one("btl"), number("btl_sm_size")
	r.ok(r.open("btl.vader.size = 7", f.Component("sm", 1, r.opens("sm")).Alias("vader").Params(size).Version("2.1")))
	equal(r, size.Get(r.rt.Snapshot()), 7)
	equal(r, r.rt.Components()[0].Version, "2.1")
}

func TestOnlyAndLoad(t *testing.T) {
	r, base, top, other := newRig(t), one("base"), one("top"), one("other")
	all := []*framework.Component{
		top.Component("t", 1, r.opens("t")).Needs(base), other.Component("o", 1, r.opens("o")), base.Component("b", 1, r.opens("b")),
	}
	report, err := framework.Load(t.Context(), r.options("top = 'nope'"), all...)
	r.ok(err)
	r.fails(report.Err(), "nope")
	r.opts.Only = []string{"tip"}
	r.fails(r.open("", all...), `unknown framework "tip"`)
	r.opts.Only = []string{"TOP"}
	r.ok(r.open("", all...))
	r.ok(r.edit("other_o_priority = 3"))
	r.did("+b +t")
	equal(r, len(r.rt.Components()), 2)
	r.fails(other.Use(r.rt, idle), "opened without it")
}

func TestWrongDeclarations(t *testing.T) {
	r, a, b := newRig(t), one("a"), one("b")
	x := a.Component("x", 1, r.opens("x")).Needs(b)
	r.fails(r.open("", x), "a needs b, but the program has no component")
	r.fails(r.open("", x, b.Component("y", 1, r.opens("y")).Needs(a)), "a needs b needs a")
	r.fails(r.open("", b.Component("y", 1, r.opens("y", func(p *part) error { _, err := a.From(p.host); return err }))), "without declaring Needs")
	r.fails(r.open("", x, one("a").Component("z", 1, r.opens("z"))), "two frameworks are named a", "harness_test.go:", "Under")
	r.fails(r.open("", x, a.Component("z", 1, r.opens("z")).Alias("x")), "two components", "selection_test.go:162 and at ")
	r.opts.Timeout = -1
	r.fails(r.open(""), "negative")
	r.did("")
	for want, declare := range map[string]func(){
		"lower-case":       func() { one("Bad") },
		"no open function": func() { a.Component("x", 1, nil) },
	} {
		func() {
			defer func() { r.says(fmt.Sprint(recover()), want) }()
			declare()
		}()
	}
}
