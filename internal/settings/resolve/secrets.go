package resolve

import (
	"slices"
	"sync"

	"github.com/mca/mca/internal/mask"
	"github.com/mca/mca/internal/settings/limit"
	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/source"
)

// knownSecrets is the secrets that one load has seen. Each set is built when it is first needed, so a
// load that shows nothing pays nothing.
type knownSecrets struct {
	layers                           []*source.Layer
	inMessages, inValues, inDefaults func() *mask.Set
}

func newKnownSecrets(s *Snapshot, layers []*source.Layer, before *Snapshot) *knownSecrets {
	former := formerSecrets(s, before)
	collect := sync.OnceValue(func() *param.Secrets {
		secrets := &param.Secrets{InMessages: slices.Clone(former), InValues: slices.Clone(former)}
		addValues(secrets, s)
		addLayers(secrets, s.schema, layers)
		return secrets
	})
	return &knownSecrets{
		layers:     layers,
		inMessages: sync.OnceValue(func() *mask.Set { return mask.NewSet(collect().InMessages) }),
		inValues:   sync.OnceValue(func() *mask.Set { return mask.NewSet(collect().InValues) }),
		// A default is public, so hiding a user's secret in it would tell what that secret is.
		inDefaults: sync.OnceValue(func() *mask.Set {
			var secrets param.Secrets
			for _, d := range s.schema.Params {
				secrets.AddReading(d, d.Default)
			}
			return mask.NewSet(secrets.InValues)
		}),
	}
}

// formerSecrets returns the earlier snapshot's secrets that stand in an ordinary value. Such a copy
// stays hidden after the secret has been replaced.
func formerSecrets(s, before *Snapshot) []string {
	if before == nil || !s.schema.HasSecret {
		return nil
	}
	var former []string
	for i, d := range s.schema.Params {
		if text := s.values[i].Text; !d.Info.Secret && text != d.Default.Text {
			former = append(former, before.secrets.inValues().Find(text)...)
		}
	}
	return former
}

func addValues(secrets *param.Secrets, s *Snapshot) {
	for i, d := range s.schema.Params {
		v := &s.values[i]
		secrets.AddReading(d, v.Reading)
		secrets.AddReading(d, d.Default)
		if v.pending != nil {
			secrets.AddReading(d, v.pending.Reading)
		}
	}
}

// addLayers adds what the sources say, including values that are bad or outranked.
func addLayers(secrets *param.Secrets, schema *param.Schema, layers []*source.Layer) {
	for _, layer := range layers {
		for _, e := range layer.Entries {
			if d := schema.Find(e.Name); d != nil && limit.Check(e.Raw) == nil {
				secrets.AddRaw(d, e.Raw)
			}
		}
	}
}

// show returns a valid value of d as listings and events show it.
func (s *Snapshot) show(d *param.Declaration, text string) string {
	if text == d.Default.Text {
		return d.ShowValue(text, s.secrets.inDefaults())
	}
	return d.ShowValue(text, s.secrets.inValues())
}

// showUnchecked is show for a text that need not be valid, so that its secret fields cannot be told.
func (s *Snapshot) showUnchecked(d *param.Declaration, text string) string {
	if shown := d.ShowText(text); shown == mask.Hidden {
		return shown
	}
	return s.show(d, text)
}

// Redact returns text with *** for each of the snapshot's secrets, and for passwords in URLs.
func (s *Snapshot) Redact(text string) string { return Redact(text, s) }

// Redact is [Snapshot.Redact] for the secrets of several snapshots, of which some may be nil.
func Redact(text string, snapshots ...*Snapshot) string {
	var known []*mask.Set
	for _, s := range snapshots {
		if s != nil {
			known = append(known, s.secrets.inMessages())
		}
	}
	return mask.Hide(text, known...)
}

func (s *Snapshot) redactProblem(p problem.Problem) problem.Problem {
	p.Message = s.Redact(p.Message)
	if s.schema.Find(p.Name) == nil {
		p.Name = s.Redact(p.Name)
	}
	return p
}
