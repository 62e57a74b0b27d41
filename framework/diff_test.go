package framework_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// diff returns what the method says of a file, having checked that the function agrees from the outside.
func (r *rig) diff(running, file string, components ...*framework.Component) framework.Difference {
	r.Helper()
	path := filepath.Join(r.TempDir(), "next.toml")
	r.ok(os.WriteFile(path, []byte(file), 0o600))
	inside, err := r.rt.Diff(r.Context(), path)
	r.ok(err)
	outside, err := framework.Diff(r.Context(), r.options(running), []config.Source{config.File(path), config.Env("OMPI_MCA_", r.env)}, r.rt.Components(), components...)
	r.ok(err)
	equal(r, actions(outside), actions(inside))
	return inside
}

func actions(diff framework.Difference) string {
	var all []string
	for _, m := range diff.Modules {
		all = append(all, m.Action+" "+m.Module)
	}
	return strings.Join(all, ", ")
}

func TestDiffForeseesAndOpensNothing(t *testing.T) {
	r, g, h := newRig(t), one("g"), one("h")
	s := newSinks(r)
	key, size := config.New("sink_file_key", "", "a test").Secret(), number("size").Fixed()
	r.opts.Params = []config.Descriptor{size}
	components := []*framework.Component{
		s.file.Params(key), g.Component("needs", 1, r.opens("needs")).Needs(s), h.Component("uses", 1, r.opens("uses")).Uses(s),
	}
	const running = "[sink.file.a]\n[sink.file.b]\n[sink.file.c]\nkey = 'first-secret'"
	r.ok(r.open(running, components...))
	r.did("+a +b +c +needs +uses")
	equal(r, actions(r.diff(running, running, components...)), "")

	const next = "size = 2\n[sink.file.a]\nrate = 1\n[sink.file.c]\nkey = 'second-secret'\n[sink.file.d]"
	diff := r.diff(running, next, components...)
	r.ok(diff.Err())
	equal(r, actions(diff), "reopen sink/file/c, try sink/file/d, close sink/file/b, reopen g/needs")
	r.says(fmt.Sprint(diff.Changes), "sink_file_a_rate 0 1", "sink_file_c_key")
	r.says(fmt.Sprint(diff.Pending), "size 0 2")
	equal(r, strings.Contains(fmt.Sprint(diff), "-secret"), false)

	r.fails(r.diff(running, "[sink.file.a]\nrate = 'x'", components...).Err(), "next.toml:2")
	_, err := r.rt.Diff(t.Context(), filepath.Join(t.TempDir(), "absent.toml"))
	r.fails(err, "absent.toml")
	r.did("")
	equal(r, r.rt.Stats().Rejected, 0)

	r.ok(r.edit(next))
	r.did("+c +d +needs -needs -c -b")
}

func TestDiffKnowsWhatHasFailed(t *testing.T) {
	r, f := newRig(t), one("f")
	components := []*framework.Component{f.Component("a", 2, r.opens("a")), f.Component("b", 1, r.opens("b"))}
	r.ok(r.open("", components...))
	r.ok(r.rt.Fail(t.Context(), "f/a", errBroken))
	equal(r, actions(r.diff("", "#", components...)), "")
	equal(r, actions(r.diff("", "f = 'b'", components...)), "try f/b")
}
