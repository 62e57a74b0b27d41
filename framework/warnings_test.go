package framework_test

import (
	"strings"
	"testing"

	"github.com/mca/mca/framework"
)

func TestAComponentWithSettingsDeclinesAloud(t *testing.T) {
	const warning = "f/a has settings, but has declined: no device"
	for _, c := range []struct {
		file, variable string
		warnings       int
	}{
		{"", "", 0},
		{"f_a_port = 1", "", 1},
		{"", "OMPI_MCA_f_a_port=1", 1},
		{"f_a_priority = 50", "", 1},
		{"f_a_verbose = 0", "", 0},
		{"shared = 1", "", 0},
		{"f_a_port = 1\nf = 'b'", "", 0},
		{"", "SCHEDULER_PORT=1", 0}, // something other than the user sets it
	} {
		r, f := newRig(t), one("f")
		r.env = []string{c.variable}
		a := f.Component("a", 9, r.opens("a", declines)).Params(number("f_a_port").FromEnv("SCHEDULER_PORT"), number("shared"))
		r.ok(r.open(c.file, a, f.Component("b", 1, r.opens("b"))))
		if log := r.logged(); strings.Count(log, warning) != c.warnings {
			t.Errorf("%+v logs %q", c, log)
		}
	}
}

func TestEachEditOfADecliningComponentDrawsOneWarning(t *testing.T) {
	r, f := newRig(t), one("f")
	r.opts.Params = append(r.opts.Params, number("other"))
	r.ok(r.open("", f.Component("a", 9, r.opens("a", declines)).Params(number("f_a_port")), f.Component("b", 1, r.opens("b"))))
	for _, step := range []struct {
		file     string
		warnings int
	}{{"f_a_port = 1", 1}, {"f_a_port = 1", 0}, {"f_a_port = 1\nother = 1", 0}, {"f_a_port = 2", 1}, {"", 0}} {
		r.ok(r.edit(step.file))
		if log := r.logged(); strings.Count(log, "has declined") != step.warnings {
			t.Errorf("%+v logs %q", step, log)
		}
	}
}

func TestAnIncludeListInAnotherOrderThanTriedDrawsAWarning(t *testing.T) {
	for file, want := range map[string]string{
		"f = 'b,a'":                    "a is tried before b: priorities decide that, and not the order of the list; to prefer b, set f_b_priority above 9",
		"f = 'a,c,b'":                  "b is tried before c",
		"f = 'a,b'\nf_b_priority = 10": "b is tried before a",
		"f = 'a,b'":                    "",
		"f = 'b,a'\nf_b_priority = 10": "",
		"f = 'b,a'\nf_b_priority = -1": "",
		"f = '^c,b'":                   "",
		"g = 'b,a'":                    "",
		"":                             "",
	} {
		r, f, g := newRig(t), one("f"), many("g")
		report, err := framework.Load(t.Context(), r.options(file),
			f.Component("a", 9, r.opens("a")), f.Component("b", 5, r.opens("b")), f.Component("c", 5, r.opens("c")),
			g.Component("a", 9, r.opens("a")), g.Component("b", 5, r.opens("b")))
		r.ok(err)
		r.ok(report.Err())
		if got := report.Problems; len(got) != min(len(want), 1) || want != "" && !strings.Contains(got[0].Message, want) {
			t.Errorf("%q gives %v, want %q", file, got, want)
		}
	}
}

func TestAnEditOfAPriorityAloneCanDrawTheWarningAboutOrder(t *testing.T) {
	r, f := newRig(t), one("f")
	r.ok(r.open("f = 'a,b'", f.Component("a", 9, r.opens("a")), f.Component("b", 5, r.opens("b"))))
	r.ok(r.edit("f = 'a,b'\nf_b_priority = 10"))
	r.says(r.logged(), "b is tried before a")
}
