package resolve

import (
	"cmp"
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
	// Invalid says that Value is the text that a source gave, and that the load refused it.
	Invalid bool           `json:"invalid,omitempty"`
	Source  problem.Origin `json:"source"`
	// Shadowed holds what weaker sources say, strongest first.
	Shadowed []Candidate `json:"shadowed"`
	// Pending is the value that a restart would bring, if that is another.
	Pending *Candidate `json:"pending,omitempty"`
}

// Candidate is a value that is not in effect.
type Candidate struct {
	Value  string         `json:"value"`
	Source problem.Origin `json:"source"`
}

func (s *Snapshot) setting(index int) Setting {
	d, v := s.schema.Params[index], &s.values[index]
	setting := Setting{Info: d.Info, Value: s.show(d, v.Text), Source: *v.origin, Shadowed: []Candidate{}}
	setting.Hidden = setting.Value != v.Text && strings.Contains(setting.Value, mask.Hidden)
	if v.refused != nil {
		setting.Value, setting.Invalid = printable.Cut(s.showUnchecked(d, *v.refused)), true
	}
	setting.Default = s.show(d, d.Default.Text)
	if setting.Applies != param.AppliesAtRestart {
		setting.Applies = cmp.Or(s.applies[d.ID], param.AppliesLive)
	}
	for _, lost := range v.outranked {
		setting.Shadowed = append(setting.Shadowed, Candidate{s.showUnchecked(d, lost.text), lost.origin})
	}
	if v.pending != nil {
		setting.Pending = &Candidate{s.show(d, v.pending.Text), *v.pending.origin}
	}
	return setting
}

// SettingOf returns the setting of a parameter that the snapshot has.
func (s *Snapshot) SettingOf(d *param.Declaration) Setting { return s.setting(s.indexOf(d)) }

// Lookup finds a setting by any of its names.
func (s *Snapshot) Lookup(name string) (Setting, error) {
	index, err := s.schema.IndexOf(name)
	if err != nil {
		return Setting{}, err
	}
	return s.setting(index), nil
}

// Settings returns every setting, sorted by name.
func (s *Snapshot) Settings() []Setting {
	settings := make([]Setting, len(s.values))
	for i := range settings {
		settings[i] = s.setting(i)
	}
	slices.SortFunc(settings, func(a, b Setting) int { return cmp.Compare(a.Name, b.Name) })
	return settings
}
