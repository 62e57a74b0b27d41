package resolve

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mca/mca/internal/mask"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
)

// Setting is a parameter with its value, and the reason why that value won.
type Setting struct {
	param.Info
	// Value is spelled so that it reads back as itself: sizes in bytes, lists with commas,
	// enums by name, structured values as JSON. A secret is ***, and so is a password or
	// another setting's secret inside the value.
	Value string `json:"value"`
	// Hidden says that Value has *** in place of some or all of the value.
	Hidden bool `json:"hidden,omitempty"`
	// Refused, unless it is nil, is what Source gave and the load refused. Value is then the default.
	Refused *string        `json:"refused,omitempty"`
	Source  problem.Origin `json:"source"`
	// Shadowed holds what weaker sources say, strongest first.
	Shadowed []Candidate `json:"shadowed"`
	// Keys says where each part of a structured value was set, if it is merged or single parts make it up.
	Keys []KeySource `json:"keys,omitempty"`
	// Inherited, unless it is empty, names the parameter whose value an instance has for want of its own.
	Inherited string `json:"inherited,omitempty"`
	// Pending is the value that a restart would bring, if that is another.
	Pending *Candidate `json:"pending,omitempty"`
}

// Candidate is a value that is not in effect.
type Candidate struct {
	Value  string         `json:"value"`
	Source problem.Origin `json:"source"`
	// Dropped are the keys of a table that are not in effect, because a stronger table replaced it whole.
	Dropped []string `json:"dropped,omitempty"`
}

// KeySource is where one part of a structured value was set.
type KeySource struct {
	// Key is the path to the part, such as acme.quota.
	Key    string         `json:"key"`
	Source problem.Origin `json:"source"`
}

// keySources returns the strongest source of each leaf, sorted by key.
func (v *value) keySources() []KeySource {
	origins := map[string]problem.Origin{}
	for _, leaf := range v.keys {
		origins[strings.Join(leaf.keys, ".")] = leaf.origin
	}
	var sources []KeySource
	for _, key := range slices.Sorted(maps.Keys(origins)) {
		sources = append(sources, KeySource{key, origins[key]})
	}
	return sources
}

func (s *Snapshot) setting(index int) Setting {
	d, v := s.schema.Params[index], &s.values[index]
	setting := Setting{Info: d.Info, Value: s.show(d, v.Text), Source: *v.origin, Shadowed: []Candidate{}}
	setting.Hidden = setting.Value != v.Text && strings.Contains(setting.Value, mask.Hidden)
	if v.refused != nil {
		setting.Refused = new(printable.Cut(s.showUnchecked(d, *v.refused)))
	}
	setting.Default = s.show(d, d.Default.Text)
	if setting.Applies != param.AppliesAtRestart {
		setting.Applies = cmp.Or(s.applies[cmp.Or(d.Template, d).ID], param.AppliesLive)
	}
	for _, lost := range v.outranked {
		setting.Shadowed = append(setting.Shadowed, Candidate{s.showUnchecked(d, lost.text), lost.origin, lost.dropped})
	}
	if d.Template != nil && !setByItself(s, d) {
		setting.Inherited = d.Template.Info.Name
	}
	// It is each instance that needs a value then.
	if setting.Required && d.Template == nil && len(s.Instances(s.schema.NamespaceOf(d))) > 0 {
		setting.Required = false
	}
	if (v.assembled || d.Info.Merge) && !d.Info.Secret {
		setting.Keys = v.keySources()
	}
	if v.pending != nil {
		setting.Pending = &Candidate{Value: s.show(d, v.pending.Text), Source: *v.pending.origin}
	}
	return setting
}

// SettingOf returns the setting of a parameter that the snapshot has.
func (s *Snapshot) SettingOf(d *param.Declaration) Setting { return s.setting(s.indexOf(d)) }

// NameOf returns the name by which users know a parameter.
func (s *Snapshot) NameOf(d *param.Declaration) string {
	return s.schema.Params[s.indexOf(d)].Info.Name
}

// Lookup finds a setting by any of its names.
func (s *Snapshot) Lookup(name string) (Setting, error) {
	index, err := s.schema.IndexOf(name)
	if err != nil {
		return Setting{}, err
	}
	if d := s.schema.Params[index]; d.Advice != "" {
		return Setting{}, fmt.Errorf("%w %s, which has no effect any more: %s", param.ErrUnknown, d.Info.Name, d.Advice)
	}
	return s.setting(index), nil
}

// Settings returns every setting, sorted by name.
func (s *Snapshot) Settings() []Setting {
	settings := make([]Setting, 0, len(s.values))
	for i, v := range s.values {
		if !s.schema.Params[i].Unlisted || v.rank > 0 {
			settings = append(settings, s.setting(i))
		}
	}
	slices.SortFunc(settings, func(a, b Setting) int { return cmp.Compare(a.Name, b.Name) })
	return settings
}
