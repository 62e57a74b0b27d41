package framework_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

type diskSettings struct {
	Depth int `max:"9"`
}

func (s diskSettings) Validate() error {
	if s.Depth == 7 {
		return errors.New("unlucky")
	}
	return nil
}

// A library declares the same names as every other.
type library struct {
	storage, codec *framework.One[*part]
	sinks          *framework.Many[*part]
	disk           *config.Binding[diskSettings]
	size           *config.Param[int]
	components     []*framework.Component
}

func newLibrary(r *rig, name string) *library {
	l := &library{storage: one("storage"), codec: one("codec"), sinks: many("sink"), disk: config.Bind("storage_disk", diskSettings{1})}
	l.size = number("sink_file_size").DeprecatedAs("sink_file_tens", func(text string) (string, error) { return text + "0", nil })
	takesCodec := func(p *part) error {
		codec, err := l.codec.From(p.host)
		if err == nil {
			p.name += " with " + codec.name
		}
		return err
	}
	l.components = []*framework.Component{
		l.storage.Component("disk", 2, r.opens(name+" disk", takesCodec)).Params(l.disk.Params()...).
			Needs(l.codec).Uses(l.sinks, one("hook").Optional()),
		l.codec.Component("gzip", 1, r.opens(name+" gzip")),
		l.sinks.Component("file", 1, r.opens(name+" file")).Named().Deprecated("log").
			Params(l.size, config.Retired("sink_file_sync", "it is automatic")),
	}
	return l
}

func (l *library) sizeOf(r *rig, sink string) (size int) {
	r.Helper()
	r.ok(l.sinks.UseNamed(r.rt, sink, func(p *part) error {
		size = l.size.Get(p.host.Snapshot())
		return nil
	}))
	return size
}

func TestUnderKeepsTwoLibrariesApart(t *testing.T) {
	r := newRig(t)
	blob, queue := newLibrary(r, "blob"), newLibrary(r, "queue")
	tape := queue.storage.Component("tape", 1, r.opens("tape"))
	all := slices.Concat([]*framework.Component{tape}, framework.Under("blob", blob.components...), framework.Under("queue", queue.components...))
	r.opts.Defaults = map[string]string{"queue_storage_disk_depth": "3", "blob_sink_file_size": "5"}
	r.env = []string{"OMPI_MCA_blob_sink_file_audit_size=6"}
	const file = "[blob.storage.disk]\ndepth = 2\n[blob.sink.file.audit]\n[blob_sink.file.trace]\n"
	r.ok(r.open(file, all...))
	equal(r, len(r.rt.Snapshot().Warnings()), 0)
	equal(r, r.current(blob.storage).name, "blob disk with blob gzip")
	equal(r, r.current(queue.storage).name, "queue disk with queue gzip")
	equal(r, blob.disk.Get(r.rt.Snapshot()).Depth, 2)
	equal(r, queue.disk.Get(r.rt.Snapshot()).Depth, 3)
	equal(r, r.rt.Snapshot().Koanf().Int("blob.storage_disk.depth"), 2)
	equal(r, blob.sizeOf(r, "file/audit"), 6)
	equal(r, blob.sizeOf(r, "file/trace"), 5)
	equal(r, queue.sizeOf(r, "file"), 0)

	r.steps = nil
	r.ok(r.edit("queue_storage = 'tape'\n" + file))
	r.did("+tape -queue disk")
	r.ok(r.rt.Reopen(r.Context(), "blob_sink/file/audit"))
	r.did("+blob file -blob file")
	r.fails(r.edit("queue_storage_disk_depth = 7\n"+file), "unlucky", `queue_storage_disk_depth = "7"`)

	infos := framework.Describe(append(all, blob.components...)...)
	equal(r, len(infos), len(all))
	equal(r, infos[0].Name(), "queue_storage/tape")
	equal(r, fmt.Sprint(infos[1].Needs, infos[1].Uses, infos[3].Params), "[blob_codec] [blob_sink blob_hook] [blob_sink_file_size]")
}

func TestAClashIsAnErrorWithBothPlaces(t *testing.T) {
	r := newRig(t)
	f, open := one("storage"), r.opens("x")
	disk := f.Component("disk", 1, open).Params(number("limit"))
	other := framework.NewOne[*part]("storage", "")
	for want, components := range map[string][]*framework.Component{
		"two frameworks are named storage":         {disk, other.Component("disk", 1, open)},
		"two components of storage are named disk": {disk, f.Component("ssd", 1, open).Deprecated("disk")},
		"the name limit is declared twice":         {disk, f.Component("ssd", 1, open).Params(config.New("limit", 1, ""))},
	} {
		err := r.open("", components...)
		r.fails(err, want)
		equal(r, strings.Count(err.Error(), "_test.go:"), 2)
	}
	r.fails(r.open("", append(framework.Under("a", disk), framework.Under("b", disk)...)...), "storage", "under both a and b")
}

func TestADeprecatedComponentNameWorksEverywhere(t *testing.T) {
	r := newRig(t)
	blob := newLibrary(r, "blob")
	r.ok(r.open("[blob.sink]\ninclude = ['log/audit']\n[blob.sink.log.audit]\ntens = 4\nsync = true\n", framework.Under("blob", blob.components...)...))
	equal(r, blob.sizeOf(r, "file/audit"), 40)
	r.says(r.logged(), "the name log is deprecated; use file", "write blob_sink_file_audit_size =", "it is automatic")
}

func TestRuntimesWithDifferentPrefixesShareAFile(t *testing.T) {
	for _, prefixes := range [][2]string{{"a", "b"}, {"east", "west"}, {"shard1", "shard2"}, {"app_in", "app_out"}} {
		for _, own := range [][]config.Descriptor{nil, {number("port")}} {
			section := func(i int) string { return fmt.Sprintf("[%s.storage.disk]\ndepth = %d\n", prefixes[i], i+2) }
			for i, prefix := range prefixes {
				r := newRig(t)
				l := newLibrary(r, prefix)
				r.opts.Params, r.opts.Strict = own, true
				r.env = []string{"OMPI_MCA_" + prefixes[1-i] + "_codec=gzip"}
				r.ok(r.open(section(0)+section(1), framework.Under(prefix, l.components...)...))
				equal(r, l.disk.Get(r.rt.Snapshot()).Depth, i+2)
				// One save takes a setting from this runtime, and gives the other a new one.
				r.ok(r.edit(prefixes[1-i] + "_storage = 'disk'\n" + section(1-i)))
			}
		}
	}
}

func TestAPrefixHidesNoMistake(t *testing.T) {
	for file, want := range map[string]string{
		"[queue.broker]\nport = 1":         "",
		"[blob.storage.disk]\ndeph = 1":    "error: unknown setting blob_storage_disk_deph; did you mean blob_storage_disk_depth?",
		"[bolb.storage.disk]\ndepth = 1":   "error: unknown setting bolb_storage_disk_depth; did you mean blob_storage_disk_depth?",
		"[storage.disk]\ndepth = 1":        "warning: unknown setting storage_disk_depth; did you mean blob_storage_disk_depth?",
		"blob_something_else_entirely = 1": "warning: unknown setting blob_something_else_entirely",
	} {
		r := newRig(t)
		report, err := framework.Load(t.Context(), r.options(file), framework.Under("blob", newLibrary(r, "blob").components...)...)
		r.ok(err)
		equal(r, len(report.Problems), min(len(want), 1))
		r.says(fmt.Sprint(report.Problems), want)
	}
}
