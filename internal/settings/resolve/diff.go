package resolve

import (
	"slices"

	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
)

// Change is a parameter's step from one value to another, spelled as [Setting.Value] is.
// If only a hidden part changed, Old and New read alike. The setting of an instance that is added
// has no Old, and that of one that is removed has no New.
type Change struct {
	Name   string         `json:"name"`
	Old    string         `json:"old"`
	New    string         `json:"new"`
	Source problem.Origin `json:"source"`
}

// A Difference is what an edit did.
type Difference struct {
	// Changes are the values that changed.
	Changes []Change
	// Pending are edits that wait for a restart. One that was taken back has New equal to Old.
	Pending []Change
	// Outranked are edits without effect. Old stays, and Source is the stronger source that sets it.
	Outranked []Change
	// Warnings are those that the earlier snapshot did not have, even at another line.
	Warnings []problem.Problem
}

// Compare says how after differs from before.
func Compare(before, after *Snapshot) Difference {
	diff := Difference{Warnings: newWarnings(before, after)}
	for i, d := range after.schema.Params {
		is := &after.values[i]
		if !before.Has(d) {
			if setByItself(after, d) {
				diff.Changes = append(diff.Changes, Change{Name: d.Info.Name, New: after.show(d, is.Text), Source: *is.origin})
			}
			continue
		}
		was := before.valueOf(d)
		change := func(text string, at *problem.Origin) Change {
			return Change{Name: d.Info.Name, Old: showAcross(before, after, d, was.Text), New: showAcross(before, after, d, text), Source: *at}
		}
		wanted := is.afterRestart()
		switch {
		case d.Template != nil && !setByItself(before, d) && !setByItself(after, d): // the template shows it
		case !was.Equal(is.Reading):
			diff.Changes = append(diff.Changes, change(is.Text, is.sourceOfChange(was)))
		case !was.afterRestart().Equal(wanted.Reading):
			diff.Pending = append(diff.Pending, change(wanted.Text, wanted.origin))
		default:
			for _, lost := range wanted.outranked {
				if lost.inherited || lost.text == is.Text || wanted.timesOutranked(lost.text) <= was.afterRestart().timesOutranked(lost.text) {
					continue
				}
				edit := change(lost.text, wanted.origin)
				if d.Confidential() {
					edit.New = after.showUnchecked(d, lost.text)
				}
				diff.Outranked = append(diff.Outranked, edit)
			}
		}
	}
	for _, d := range before.schema.Params[len(before.schema.Declared()):] {
		if !after.Has(d) && setByItself(before, d) {
			diff.Changes = append(diff.Changes, Change{Name: d.Info.Name, Old: before.show(d, before.valueOf(d).Text), Source: defaultOrigin})
		}
	}
	return diff
}

// setByItself reports whether an instance's parameter has a value that it does not inherit.
func setByItself(s *Snapshot, d *param.Declaration) bool {
	return s.valueOf(d).origin != s.valueOf(d.Template).origin
}

// showAcross hides the secrets of both snapshots in a value of d.
func showAcross(before, after *Snapshot, d *param.Declaration, text string) string {
	if text == d.Default.Text {
		return after.show(d, text)
	}
	return d.ShowValue(text, before.secrets.inValues(), after.secrets.inValues())
}

func (v *value) afterRestart() *value {
	if v.pending != nil {
		return v.pending
	}
	return v
}

// timesOutranked counts the weaker sources that give a text. Their names do not count, since a dry run renames one.
func (v *value) timesOutranked(text string) (count int) {
	for _, lost := range v.outranked {
		if lost.text == text {
			count++
		}
	}
	return count
}

func newWarnings(before, after *Snapshot) []problem.Problem {
	type warning struct{ source, message string }
	said := map[warning]bool{}
	for _, w := range before.warnings {
		said[warning{w.Source.Name, w.Message}] = true
	}
	return slices.DeleteFunc(after.Warnings(), func(w problem.Problem) bool { return said[warning{w.Source.Name, w.Message}] })
}
