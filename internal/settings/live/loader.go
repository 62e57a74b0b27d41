package live

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/resolve"
	"github.com/mca/mca/internal/settings/source"
	"github.com/mca/mca/internal/settings/watch"
)

// A Request says what a change reads. The zero Request reads nothing, and keeps the values in effect.
type Request struct {
	kind     requestKind
	routine  bool                  // it is a poll, so it is no reason to interrupt other work
	saved    map[int]watch.Content // by source
	assigned map[string]*string
}

type requestKind uint8

const (
	readNothing requestKind = iota
	readAll
	readSaved
	readLinked
	assign
)

// Reload reads every file and provider afresh.
func Reload() Request { return Request{kind: readAll} }

// IsReload reports whether the request is one that [Reload] made.
func (r Request) IsReload() bool { return r.kind == readAll }

// IsZero reports whether the request leaves the settings as they are.
func (r Request) IsZero() bool { return r.kind == readNothing }

// Assign gives parameters values that outrank every source but an override. Nil takes one back.
// It reads no source.
func Assign(values map[string]*string) Request { return Request{kind: assign, assigned: values} }

// AssignAll is [Assign] for values that are all given.
func AssignAll(values map[string]string) Request {
	assigned := map[string]*string{}
	for name, value := range values {
		assigned[name] = &value
	}
	return Assign(assigned)
}

// A Candidate is what the settings would be after a request.
type Candidate struct {
	resolve.Report

	rules    *resolve.Rules
	request  Request
	before   *resolve.Snapshot // nil at the start
	layers   []*source.Layer
	assigned map[string]string
	linked   linkedFiles
	// repeated says that the watcher found the sources as they were at its last look.
	repeated bool
	// failure is why there is no report. If abandoned, it says nothing about the settings.
	failure   error
	abandoned bool
}

// Err returns why the candidate cannot be published, or nil.
func (c *Candidate) Err() error {
	if c.failure != nil {
		return c.failure
	}
	return c.Report.Err()
}

// HoldBack keeps the old values of the parameters that cannot change while the program runs: those
// declared fixed, and those whose ID is in alsoFixed. It does nothing to the first or an invalid candidate.
func (c *Candidate) HoldBack(alsoFixed map[uint32]bool) {
	if c.before == nil || c.Err() != nil || c.request.kind == readNothing {
		return
	}
	defer c.recoverFromCheck()
	c.Report = c.rules.HoldBack(c.Report, c.before, alsoFixed)
}

// recoverFromCheck keeps a panic in a check from ending a running program. At the start it stays a
// panic, since it shows a wrong declaration.
func (c *Candidate) recoverFromCheck() {
	if c.before == nil {
		return
	}
	if cause := recover(); cause != nil {
		c.failure = errors.New("panic while checking the settings: " + c.rules.Schema.ShowPanic(cause))
	}
}

// A loader remembers what each source said, so that a change need read only some of them.
type loader struct {
	rules    *resolve.Rules
	schema   *param.Schema // in effect, with its instances
	sources  []source.Source
	readFile source.FileReader

	latest   []*source.Layer // of each source, good or bad
	applied  []*source.Layer // behind the snapshot in effect
	assigned map[string]string
	// latestLinked are those that the latest layers name, and appliedLinked those in effect.
	latestLinked, appliedLinked linkedFiles
	folder                      string // the working folder at the start
}

func newLoader(opts Options) *loader {
	l := &loader{rules: &opts.Rules, schema: opts.Rules.Schema, readFile: watch.Read, latest: make([]*source.Layer, len(opts.Sources))}
	l.folder, _ = os.Getwd() // without one, reading a relative path says so
	var overrides []source.Source
	for _, s := range opts.Sources {
		if s.Origin().Kind == problem.KindOverride {
			overrides = append(overrides, s.Absolute())
		} else {
			l.sources = append(l.sources, s.Absolute())
		}
	}
	l.sources = append(l.sources, overrides...)
	return l
}

func (l *loader) propose(ctx context.Context, request Request, before *resolve.Snapshot) (c *Candidate) {
	c = &Candidate{rules: l.rules, request: request, before: before, layers: l.applied, assigned: l.assigned, linked: l.appliedLinked}
	files := linkedReader{ctx: ctx, readFile: watch.Read, folder: l.folder, known: l.latestLinked, applied: l.appliedLinked, used: linkedFiles{}}
	switch request.kind {
	case readNothing:
		c.Snapshot = before
		return c
	case readAll:
		c.layers, c.failure = l.readAll(ctx)
		files.known = l.latestLinked.readTogether(ctx, watch.Read)
	case readSaved:
		c.layers, c.repeated = l.readSaved(ctx, request.saved)
	case readLinked:
		files.known = l.latestLinked.readTogether(ctx, watch.Read)
		c.layers, c.repeated = l.latest, files.known.equal(l.latestLinked)
	case assign:
		c.assigned, c.failure = l.withAssigned(request.assigned)
		files.known = l.appliedLinked
	}
	c.abandoned = c.failure != nil
	defer c.recoverFromCheck()
	schema, misnamed := l.rules.SchemaFor(c.layers, before)
	// What Set gave an instance goes with that instance.
	c.assigned = maps.Clone(c.assigned)
	maps.DeleteFunc(c.assigned, func(name, _ string) bool { return !schema.Sets(name) })
	c.Report = l.rules.Resolve(schema, l.ranked(schema, c.layers, c.assigned, files.read), before, files.read).With(misnamed)
	c.linked = files.used
	if request.kind != assign && ctx.Err() == nil {
		l.latestLinked = files.used
	}
	if l.applied != nil {
		c.Report = c.With(l.rules.MistypedEdits(l.schema, schema, l.applied, c.layers))
	}
	return c
}

func (l *loader) accept(c *Candidate) {
	l.schema, l.applied, l.assigned, l.appliedLinked = c.Snapshot.Schema(), c.layers, c.assigned, c.linked
	// Set may have named more files, which are to be watched too.
	latest := linkedFiles{}
	maps.Copy(latest, c.linked)
	maps.Copy(latest, l.latestLinked)
	l.latestLinked = latest
}

// readAll fails only if ctx ends.
func (l *loader) readAll(ctx context.Context) ([]*source.Layer, error) {
	layers := slices.Clone(l.latest)
	for i, s := range l.sources {
		if layers[i] != nil && s.IsConstant() {
			continue
		}
		layers[i] = s.Read(ctx, l.rules.Schema, l.readFile)
		// The caller asked for a fresh read, and should hear if it could not be made.
		if l.applied != nil && !layers[i].Unreadable() {
			layers[i] = s.KeepLastValues(l.schema, layers[i], l.applied[i])
		}
	}
	// A read that was cut short says nothing of its source, and must not fail later reloads.
	if ctx.Err() == nil {
		l.latest = layers
	}
	return layers, ctx.Err()
}

// readSaved takes the files that were just saved, and what the providers say now. Other files are
// not read again: one could be in the middle of a save.
func (l *loader) readSaved(ctx context.Context, saved map[int]watch.Content) (layers []*source.Layer, repeated bool) {
	layers, repeated = slices.Clone(l.latest), true
	for i, s := range l.sources {
		content, isSaved := saved[i]
		switch {
		case isSaved && !content.ReadAt.Before(l.latest[i].ReadAt):
			layers[i] = s.Parse(l.rules.Schema, content)
		case s.Provider() != nil:
			layers[i] = s.Read(ctx, l.rules.Schema, l.readFile)
		default:
			continue
		}
		layers[i] = s.KeepLastValues(l.schema, layers[i], l.applied[i])
		repeated = repeated && bytes.Equal(layers[i].Content, l.latest[i].Content)
	}
	l.latest = layers
	return layers, repeated
}

// withAssigned returns the assigned values after a change. A parameter has one, under whichever name.
func (l *loader) withAssigned(changes map[string]*string) (map[string]string, error) {
	schema := l.schema
	assigned := map[string]string{}
	maps.Copy(assigned, l.assigned)
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		if schema.Find(name) == nil && schema.Sets(name) {
			maps.DeleteFunc(assigned, func(other, _ string) bool { return param.Normal(other) == param.Normal(name) })
			continue
		}
		index, err := schema.IndexOf(name)
		if err != nil {
			return l.assigned, err
		}
		// A whole value also replaces the parts that were set singly.
		maps.DeleteFunc(assigned, func(other, _ string) bool {
			setting, _ := (&source.Entry{Name: other}).Setting(schema)
			return int(setting.Index) == index
		})
	}
	for name, value := range changes {
		if value != nil {
			assigned[name] = *value
		}
	}
	return assigned, nil
}

// ranked returns the layers to resolve, weakest first. The assigned values rank above all but the overrides.
func (l *loader) ranked(schema *param.Schema, layers []*source.Layer, assigned map[string]string, readLinked source.LinkedFileReader) []*source.Layer {
	var ordinary, overrides []*source.Layer
	for i, layer := range layers {
		parts := layer.WithLinkedFiles(schema, readLinked).Split()
		if l.sources[i].Origin().Kind == problem.KindOverride {
			overrides = append(overrides, parts...)
		} else {
			ordinary = append(ordinary, parts...)
		}
	}
	if len(assigned) > 0 {
		ordinary = append(ordinary, source.Values(assigned).Read(context.Background(), l.rules.Schema, nil))
	}
	return append(ordinary, overrides...)
}
