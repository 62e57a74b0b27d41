package framework_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

func TestLevelFollowsVerbosity(t *testing.T) {
	r, f := newRig(t), one("f")
	r.ok(r.open("", f.Component("a", 1, r.opens("a"))))
	child := r.current(f).host.Logger().With().Str("peer", "x").Logger()
	for file, lines := range map[string]int{
		"": 2, "f_a_verbose = -1": 0, "f_a_verbose = 1": 3, "f_a_verbose = 59": 3, "f_a_verbose = 60": 4,
		"f_a_verbose = 'trace'": 4, "f_base_verbose = 80": 5, "f_base_verbose = 80\nf_a_verbose = -1": 0,
	} {
		r.ok(r.edit(file))
		for _, log := range []zerolog.Logger{child, child.Sample(nil)} {
			r.logged()
			for level := zerolog.TraceLevel; level <= zerolog.ErrorLevel; level++ {
				log.WithLevel(level).Send()
			}
			if got := strings.Count(r.logged(), `"component":"f/a"`); got != lines {
				t.Errorf("%q lets %d levels through, want %d", file, got, lines)
			}
		}
	}
	r.did("+a")
}

func TestSilentStartAndOneLineForEachReload(t *testing.T) {
	r, f, n := newRig(t), one("f"), number("n")
	r.env = []string{"OMPI_MCA_f_a_priority=5"}
	r.ok(r.open("", f.Component("a", 1, r.opens("a", breaksAt(n, 2))).Params(n).Exclusive(), f.Component("b", 9, r.opens("b", declines))))
	r.ok(r.edit("# nothing"))
	equal(r, r.logged(), "")
	for _, c := range [][2]string{{"n = 1", "applied"}, {"n = 2", "rejected"}, {"n = 'x'", "rejected"}, {"n = 1\nf_a_priority = 3", "outranked"}} {
		equal(r, r.edit(c[0]) != nil, c[1] == "rejected")
		log := r.logged()
		r.says(log, c[1])
		equal(r, strings.Count(log, "\n"), 1)
	}
	r.ok(r.edit("n = 3\nf_base_verbose = 1"))
	r.says(r.logged(), "opened", "selected", "no device")
}

func TestSecretsAndControlCharactersStayOut(t *testing.T) {
	r, f, n := newRig(t), many("f"), number("n")
	key := config.New("key", "", "a test").Secret().Live()
	leak := func(snapshots ...*config.Snapshot) error {
		text := "\x1b[2Jrefused"
		for _, s := range snapshots {
			text += " " + key.Get(s)
		}
		return errors.New(text)
	}
	r.ok(r.open("key = 'hunter1'\nf_base_verbose = 1",
		f.Component("absent", 3, r.opens("absent", func(p *part) error {
			return errors.Join(leak(p.host.Snapshot()), framework.ErrUnavailable)
		})),
		f.Component("a", 2, r.opens("a", func(p *part) error {
			first := p.host.Snapshot()
			if old, ok := f.Previous(p.host); ok {
				return leak(first, old.host.Snapshot())
			}
			p.host.OnVeto(func(next *config.Snapshot) error {
				if key.Get(next) == "hunter2" {
					return leak(first, next)
				}
				return nil
			})
			p.host.OnChange(func(now *config.Snapshot) { panic(leak(first, now)) })
			p.host.OnClose(func(context.Context) error { return leak(p.host.Snapshot()) })
			return nil
		})).Params(key, n)))
	said := fmt.Sprintf("%v %+v", r.rt.Components(), r.rt)
	for _, file := range []string{"key = 'hunter2'", "key = 'hunter3'\nn = 1"} {
		err := r.edit(file)
		r.fails(err, "refused *** ***")
		failure, _ := errors.AsType[*framework.OpenError](err)
		said += fmt.Sprint(err, failure, failure.Components)
	}
	r.ok(r.edit("key = 'hunter4'"))
	said += fmt.Sprint(r.close()) + r.logged()
	r.says(said, "could not follow a change", "did not close cleanly")
	if strings.Contains(said, "hunter") || strings.Contains(said, "\x1b") {
		t.Errorf("leaked: %q", said)
	}
}
