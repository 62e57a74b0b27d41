package framework_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// sinks is a framework whose component file has instances, and whose component null has none.
type sinks struct {
	*framework.Many[*part]
	path, mode *config.Param[string]
	rate       *config.Param[int]
	file, null *framework.Component
}

func newSinks(r *rig) *sinks {
	s := &sinks{Many: many("sink"), path: config.New("sink_file_path", "", "a test"), mode: config.New("sink_file_mode", "text", "a test"), rate: number("sink_file_rate").Live()}
	s.file = s.Component("file", 2, r.opensInstance("file")).Params(s.path, s.mode, s.rate).Named()
	s.null = s.Component("null", 1, r.opens("null"))
	return s
}

// opensInstance is opens for a module that is called after its instance, if it is one.
func (r *rig) opensInstance(component string, setups ...func(*part) error) opener {
	return func(ctx context.Context, h *framework.Host) (*part, error) {
		return r.opens(cmp.Or(h.Instance(), component), setups...)(ctx, h)
	}
}

func (r *rig) named(f *framework.Many[*part], name string) (found *part) {
	r.Helper()
	r.ok(f.UseNamed(r.rt, name, func(p *part) error { found = p; return nil }))
	return found
}

func TestInstancesComeChangeAndGoAlone(t *testing.T) {
	r := newRig(t)
	s := newSinks(r)
	r.ok(r.open("[sink.file]\npath = 'old'", s.file))
	r.did("+file")
	equal(r, r.named(s.Many, "file").host.Instance(), "")

	r.ok(r.edit("[sink.file.a]\npath = 'a'\n[sink.file.b]"))
	r.did("+a +b -file")
	r.ok(r.edit("[sink.file.a]\npath = 'a'\n[sink.file.b]\n[sink.file.c]"))
	r.did("+c")
	r.ok(r.edit("[sink.file.a]\npath = 'moved'\n[sink.file.b]\n[sink.file.c]"))
	r.did("+a -a")
	r.ok(r.edit("[sink.file.a]\npath = 'moved'\n[sink.file.c]"))
	r.did("-b")
	r.ok(r.edit("[sink.file]\npath = 'inherited'\n[sink.file.a]\npath = 'moved'\n[sink.file.c]"))
	r.did("+c -c")
	r.ok(r.edit("[sink.file]\npath = 'inherited'\n[sink.file.a]\npath = 'moved'\n[sink.file.c]\npath = 'inherited'"))
	r.did("")
	r.ok(r.edit(""))
	r.did("+file -c -a")
}

func TestAnInstanceReadsItsOwnValues(t *testing.T) {
	r := newRig(t)
	s := newSinks(r)
	r.env = []string{"OMPI_MCA_SINK_FILE_MY_LOG_PATH=variable", "OMPI_MCA_SINK_FILE_GHOST_PATH=x"}
	r.ok(r.open("[sink.file]\nmode = 'json'\nplain = {mode = 'raw'}\ndotted.path = 'd'\n[sink.file.My-Log]\npath = 'file'", s.file))
	equal(r, r.active(s.Many), "dotted,my-log,plain")
	r.says(r.logged(), "no instance ghost")
	for name, want := range map[string]string{"file/my-log": "variable json", "FILE/Plain": " raw", "file/dotted": "d json"} {
		now := r.named(s.Many, name).host.Snapshot()
		equal(r, s.path.Get(now)+" "+s.mode.Get(now), want)
	}

	plain, dotted := r.named(s.Many, "file/plain"), r.named(s.Many, "file/dotted")
	var told []string
	for _, p := range []*part{plain, dotted} {
		p.host.OnChange(func(now *config.Snapshot) { told = append(told, fmt.Sprint(p.name, s.rate.Get(now))) })
	}
	r.ok(r.rt.Set(t.Context(), "sink_file_plain_rate", "7"))
	equal(r, strings.Join(told, ","), "plain7")
	equal(r, r.named(s.Many, "file/plain"), plain)
	equal(r, s.rate.Get(dotted.host.Snapshot()), 0)
}

func TestWhatSetGaveAnInstanceGoesWithIt(t *testing.T) {
	r := newRig(t)
	s := newSinks(r)
	r.ok(r.open("[sink.file.a]\n[sink.file.b]", s.file))
	r.fails(r.rt.Set(t.Context(), "sink_file_c_path", "x"), "sink_file_c_path")
	r.ok(r.rt.Set(t.Context(), "sink_file_a_path", "x"))
	r.ok(r.edit("[sink.file.b]"))
	r.ok(r.edit("[sink.file.a]\n[sink.file.b]"))
	equal(r, s.path.Get(r.named(s.Many, "file/a").host.Snapshot()), "")
}

func TestListsTakeComponentsAndInstances(t *testing.T) {
	r := newRig(t)
	s := newSinks(r)
	const tables = "\n[sink.file.a]\n[sink.file.b]"
	r.ok(r.open(tables, s.file.Alias("disk"), s.null))
	for list, want := range map[string]string{
		"include = ['file']": "a,b", "include = ['file/b', 'null']": "b,null", "include = ['Disk/A']": "a",
		"exclude = ['file/a']": "b,null", "exclude = ['file']": "null", "file_b_priority = 9": "b,a,null", "file_a_priority = -1": "b,null",
	} {
		r.ok(r.edit("[sink]\n" + list + tables))
		equal(r, r.active(s.Many), want)
	}
	r.fails(r.edit("[sink]\ninclude = ['file/c']"+tables), "params.toml:2", "[sink.file.c]")
	r.fails(r.edit("[sink]\ninclude = ['null/c']"+tables), "params.toml:2", "null/c")

	r.ok(r.edit("[sink]\nexclude = ['file/a']" + tables))
	equal(r, r.named(s.Many, "disk/b").name, "b")
	for name, want := range map[string]string{"file/a": "excluded", "disk/a": "excluded", "file/c": "file/a, file/b, null", "file": "file/a, file/b", "": "no module"} {
		err := s.UseNamed(r.rt, name, idle)
		r.fails(err, want)
		equal(r, errors.Is(err, framework.ErrUnavailable), true)
	}
}

func TestNamesThatEndAlikeStayApart(t *testing.T) {
	r := newRig(t)
	s := newSinks(r)
	r.ok(r.open("[sink.file.east_audit]\n[sink.file.west_audit]", s.file))
	equal(r, r.named(s.Many, "file/east_audit").name, "east_audit")
	equal(r, r.named(s.Many, "file/west_audit").name, "west_audit")
	r.fails(s.UseNamed(r.rt, "file/best_audit", idle), "no module")
}

func TestTheInstancesOfOneWinnerCompete(t *testing.T) {
	r, f := newRig(t), one("db")
	r.ok(r.open("[db.sql.main]\npriority = 9\n[db.sql.backup]", f.Component("sql", 1, r.opensInstance("sql")).Named()))
	r.did("+main")
	r.ok(r.edit("[db.sql.backup]"))
	r.did("+backup -main")
}

func TestWrongInstancesAreErrorsAtTheirLines(t *testing.T) {
	for file, want := range map[string][]string{
		"[sink.file.a]\npth = 'x'":                           {":2", "pth", "path"},
		"[sink.file.a]\ncolour = 'x'":                        {":2", "colour"},
		"[sink.file.a]\n\nrate = 'x'":                        {":3", "sink_file_a_rate"},
		"[sink.file.a]\n[sink.file.path]":                    {":2", "path"},
		"\n[sink.file.tls]\npath = 'x'":                      {":2", "cannot name an instance", "sink_file_tls"},
		"[sink.file.a-b]\n[sink.file.a_b]":                   {":2", "the instance a-b"},
		"[sink.file.a]\n[sink.file.a_tls]":                   {":2", "cannot name an instance", "the instance a"},
		"[sink.file.a]\npath = 'x'\n[sink.file.A]\nrate = 1": {":3", "cannot name an instance", "letter case"},
		"\n[sink.file.'a b']":                                {":2", "letters, digits"},
		"\n[sink.file.'a/b']":                                {":2", "letters, digits"},
		"\n[sink.file.'a.b']":                                {":2", "letters, digits"},
		"\n[sink.file.'']":                                   {":2"},
		"\n[[sink.file.a]]\npath = 'x'":                      {":2"},
	} {
		t.Run(file, func(t *testing.T) {
			r := newRig(t)
			s := newSinks(r)
			s.file.Params(number("sink_file_tls_cert"), number("sink_file_cert"))
			r.fails(r.open(file, s.file), want...)
			r.ok(r.open("[sink.file.z]", s.file))
			r.fails(r.edit(file), want...)
			r.did("+z")
		})
	}
}

func TestATableThatGroupsParametersIsNoInstance(t *testing.T) {
	r, cert := newRig(t), number("sink_file_tls_cert")
	s := newSinks(r)
	r.ok(r.open("[sink.file.tls]\ncert = 1\n[sink.file.a]\n[sink.file.b.tls]\ncert = 2", s.file.Params(cert)))
	equal(r, r.active(s.Many), "a,b")
	equal(r, cert.Get(r.named(s.Many, "file/a").host.Snapshot()), 1)
	equal(r, cert.Get(r.named(s.Many, "file/b").host.Snapshot()), 2)
}

func TestEachInstanceIsCheckedAndRequired(t *testing.T) {
	r, key := newRig(t), config.New("sink_file_key", "", "a test").Required().Secret()
	s := newSinks(r)
	s.file.Params(key).Checks(config.NewCheck(func(now *config.Snapshot) error {
		if s.rate.Get(now) > 5 {
			return errBroken
		}
		return nil
	}, s.rate))
	r.ok(r.open("[sink.file.a]\nkey = 'first-secret'", s.file))
	r.fails(r.edit("[sink.file.a]\nkey = 'first-secret'\n[sink.file.b]"), "sink_file_b_key is required")
	r.fails(r.edit("[sink.file.a]\nkey = 'first-secret'\nrate = 6"), ":3", "sink_file_a_rate")
	r.ok(r.edit("[sink.file.b]\nkey = 'second-secret'"))
	r.ok(r.rt.Fail(t.Context(), "sink/file/b", errors.New("second-secret is refused")))
	shown := r.logged() + fmt.Sprint(r.rt.Components(), r.rt.Health(), s.UseNamed(r.rt, "file/b", idle))
	r.says(shown, "is refused")
	equal(r, strings.Contains(shown, "-secret"), false)
}

func TestAnInstanceHasItsOwnStructAndTables(t *testing.T) {
	type settings struct {
		Path    string            `help:"a test"`
		Headers map[string]string `help:"a test"`
	}
	r, f := newRig(t), many("sink")
	bound := config.Bind("sink_http", settings{Path: "/"})
	r.ok(r.open("[sink.http.headers]\nA = '1'\n[sink.http.x]\npath = '/x'\n[sink.http.y.headers]\nB = '2'", f.Component("http", 1, r.opensInstance("http")).Params(bound.Params()...).Named()))
	equal(r, r.active(f), "x,y")
	equal(r, fmt.Sprint(bound.Get(r.named(f, "http/x").host.Snapshot())), "{/x map[A:1]}")
	equal(r, fmt.Sprint(bound.Get(r.named(f, "http/y").host.Snapshot())), "{/ map[B:2]}")
}

func TestFixedSettingsOfInstancesWaitForARestart(t *testing.T) {
	r, size := newRig(t), number("sink_file_size").Fixed()
	s := newSinks(r)
	r.ok(r.open("[sink.file.a]\nsize = 1", s.file.Params(size)))
	r.ok(r.edit("[sink.file.a]\nsize = 2\n[sink.file.b]\nsize = 3"))
	r.did("+a +b")
	equal(r, r.pending("sink_file_a_size"), "2")
	equal(r, size.Get(r.named(s.Many, "file/b").host.Snapshot()), 3)

	s.Fixed()
	r.ok(r.open("[sink.file.a]", s.file))
	r.fails(r.edit("[sink.file.a]\n[sink.file.b]"), "until a restart")
	r.ok(r.edit("[sink.file.a]\npath = 'x'"))
	equal(r, r.pending("sink_file_a_path"), "x")
}

func TestInstancesAppearUnderTheirOwnNames(t *testing.T) {
	r := newRig(t)
	s := newSinks(r)
	const file = "[sink.file.a]\nverbose = 10\n[sink.file.b]"
	r.ok(r.open(file, s.file))
	log := r.logged()
	r.says(log, `"component":"sink/file/a"`)
	equal(r, strings.Contains(log, "sink/file/b"), false)
	status := r.rt.Components()[1]
	equal(r, status.Name(), "sink/file/b")
	equal(r, slices.Contains(status.Params, "sink_file_b_path"), true)

	report, err := framework.Load(t.Context(), r.options(file), s.file)
	r.ok(err)
	for _, key := range []string{"path", "rate", "priority"} {
		own, err := report.Snapshot.Lookup("sink_file_b_" + key)
		r.ok(err)
		inherited, err := report.Snapshot.Lookup("sink_file_" + key)
		r.ok(err)
		equal(r, own.Applies, inherited.Applies)
	}
}

func TestAnOrderedChainFollowsItsList(t *testing.T) {
	r, f := newRig(t), many("filter").Ordered()
	const tables = "\n[filter.grep.x]\n[filter.grep.y]"
	r.ok(r.open(tables, f.Component("trim", 1, r.opens("trim")), f.Component("grep", 2, r.opensInstance("grep")).Named()))
	r.did("+x +y +trim")
	for list, want := range map[string]string{"['trim', 'grep']": "trim,x,y", "['grep/y', 'trim', 'grep/x']": "y,trim,x", "'grep/y,trim,grep'": "y,trim,x"} {
		r.ok(r.edit("[filter]\ninclude = " + list + tables))
		equal(r, r.active(f), want)
		r.did("")
	}
	r.ok(r.edit("[filter]\ninclude = []" + tables))
	equal(r, r.active(f), "")
	equal(r, r.rt.Health().State, framework.Healthy)
	r.ok(r.edit("[filter]\nexclude = ['grep/x']" + tables))
	equal(r, r.active(f), "y,trim")
}

func TestAChainSaysSoIfAListedLinkDeclines(t *testing.T) {
	r, f := newRig(t), many("filter").Ordered()
	r.ok(r.open("filter = 'a'", f.Component("a", 1, r.opens("a", declines))))
	r.says(r.logged(), "filter/a is in the filter list, but has declined")
}

func TestASelectorHasASynonym(t *testing.T) {
	r, f, g := newRig(t), one("store").Synonym("backend"), many("filter").Ordered().Synonym("pipeline")
	r.ok(r.open("backend = 'b'\npipeline = ['d', 'c']",
		f.Component("a", 2, r.opens("a")), f.Component("b", 1, r.opens("b")), g.Component("c", 2, r.opens("c")), g.Component("d", 1, r.opens("d"))))
	equal(r, r.current(f).name+" "+r.active(g), "b d,c")
	equal(r, r.logged(), "")
	r.ok(r.rt.Set(t.Context(), "backend", "a"))
	equal(r, r.current(f).name, "a")
}
