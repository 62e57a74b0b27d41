package resolve

import (
	"reflect"
	"slices"
	"strings"

	"github.com/mca/mca/internal/settings/codec"
	"github.com/mca/mca/internal/settings/param"
)

// fillStruct gives the snapshot one copy of a bound struct, so that reading it is one lookup.
// A field whose parameter the snapshot lacks keeps its default.
func (s *Snapshot) fillStruct(bound *param.Struct) {
	whole := codec.DeepCopy(bound.Default)
	for _, field := range bound.Fields {
		d := param.Of(field)
		if s.Has(d) {
			d.Member.In(whole).Set(s.valueOf(d).Value)
		}
	}
	s.slots[s.slotOf(bound.ID)] = slot{id: bound.ID, value: whole.Addr().UnsafePointer()}
}

// validations returns a check for each Validate method of the bound structs.
func validations(structs []*param.Struct, s *Snapshot) []Check {
	var checks []Check
	for _, bound := range structs {
		for _, validator := range bound.Validators {
			rule := func(s *Snapshot) error {
				return validator.Validate(reflect.NewAt(bound.Default.Type(), s.slots[s.slotOf(bound.ID)].value).Elem())
			}
			fields := slices.DeleteFunc(slices.Clone(validator.Fields), func(field *param.Builder) bool { return !s.Has(param.Of(field)) })
			if len(fields) > 0 {
				checks = append(checks, NewCheck(rule, fields))
			}
		}
	}
	return checks
}

// worthShowing picks, from the many parameters of a struct, those to show with its error: the ones
// that the error mentions, or else the ones that a source sets.
func (s *Snapshot) worthShowing(params []*param.Declaration, message string) []*param.Declaration {
	const most = 5
	if len(params) <= most {
		return params
	}
	words := map[string]bool{}
	for word := range strings.FieldsFuncSeq(message, func(r rune) bool { return strings.ContainsRune(" .,:;()\"'", r) }) {
		words[codec.FieldKey(word)] = true
	}
	var mentioned, set []*param.Declaration
	for _, d := range params {
		if words[codec.FieldKey(d.Info.Name)] || d.Member != nil && words[codec.FieldKey(d.Member.Keys[len(d.Member.Keys)-1])] {
			mentioned = append(mentioned, d)
		}
		if s.valueOf(d).rank > 0 {
			set = append(set, d)
		}
	}
	for _, choice := range [][]*param.Declaration{mentioned, set} {
		if len(choice) > 0 {
			params = choice
			break
		}
	}
	return params[:min(len(params), most)]
}
