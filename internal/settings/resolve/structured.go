package resolve

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/codec"
	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/scalar"
)

// A structured value can have several sources. The strongest table is its base, or for a merged
// parameter all the tables are. On top come the single parts that sources at least as strong give.

// A keyOrigin is where one leaf of a structured value was set.
type keyOrigin struct {
	keys   []string
	origin problem.Origin
}

// sourceOfChange returns the strongest place that sets a leaf which differs from an earlier value.
func (v *value) sourceOfChange(earlier *value) *problem.Origin {
	if !v.assembled {
		return v.origin
	}
	// A text that is no JSON has no leaf that differs.
	was, _ := scalar.JSON(earlier.Text)
	is, _ := scalar.JSON(v.Text)
	for _, leaf := range slices.Backward(v.keys) {
		if !reflect.DeepEqual(partAt(was, leaf.keys), partAt(is, leaf.keys)) {
			return &leaf.origin
		}
	}
	return v.origin
}

// partAt follows keys through the tables of a tree, as far as there are tables.
func partAt(tree any, keys []string) any {
	for _, key := range keys {
		table, isTable := tree.(map[string]any)
		if !isTable {
			break
		}
		tree = table[key]
	}
	return tree
}

// decideStructured is decide for a structured parameter that some source sets.
func (r *ranker) decideStructured(v *value, d *param.Declaration, candidates []candidate) {
	var used, outranked []*candidate // strongest first
	hasBase := false
	for inLayer := range byLayer(candidates) {
		var inOrder []*candidate
		var tables []candidate
		parts := map[string]*candidate{}
		for i := range inLayer {
			c := &inLayer[i]
			if c.role != param.RolePart {
				tables = append(tables, *c)
				continue
			}
			if other := parts[c.part]; other != nil && !c.layer.LastWins && codec.Spell(other.Raw) != codec.Spell(c.Raw) {
				c.complaint = c.name() + " contradicts " + other.Origin.String() + "; keep one of them"
			}
			parts[c.part], inOrder = c, append(inOrder, c)
		}
		slices.Reverse(inOrder)
		if len(tables) > 0 {
			inOrder = append(inOrder, r.chooseInLayer(d, tables))
		}
		if hasBase {
			outranked = append(outranked, inOrder...)
		} else {
			used = append(used, inOrder...)
		}
		hasBase = hasBase || len(tables) > 0 && !d.Info.Merge
	}
	v.origin, v.rank = &used[0].Origin, used[0].rank
	r.assemble(v, d, used)
	switch {
	case r.template == nil:
	case hasBase:
		defer r.outrankTemplate(v)
	case r.template.rank > 0 && v.refused == nil:
		// The instance has only added to what it inherits.
		v.keys, v.assembled = slices.Concat(r.template.keys, v.keys), true
	}
	for _, loser := range outranked {
		if loser.role == param.RolePart {
			v.outranked = append(v.outranked, outrankedValue{text: loser.part + "=" + codec.Spell(loser.Raw), origin: loser.Origin})
			continue
		}
		lost := r.outrank(d, used[len(used)-1], loser)
		if loser.complaint == "" && !d.Info.Secret {
			lost.dropped = droppedKeys(d, loser, v.keys)
		}
		v.outranked = append(v.outranked, lost)
	}
}

// assemble writes the candidates, weakest first, over the default.
func (r *ranker) assemble(v *value, d *param.Declaration, used []*candidate) {
	v.Reading = d.CopyOfDefault()
	var given strings.Builder
	if r.template != nil {
		v.Value = codec.DeepCopy(r.template.Value)
		given.WriteString(r.template.Text)
	}
	valid := true
	decoder := codec.Decoder{Merge: d.Info.Merge}
	for _, c := range slices.Backward(used) {
		given.WriteString(c.part + codec.Spell(c.Raw))
		decoder.Leaves, decoder.Faults = nil, nil
		switch {
		case c.role == param.RolePart && c.Fault != nil:
			c.read(d)
		case c.role == param.RolePart && c.complaint == "":
			decoder.DecodePart(c.part, c.spelledName(), c.Raw, v.Value)
		case c.complaint == "" || errors.As(c.err, &decoder.Faults):
			decoder.Faults, c.complaint = nil, ""
			decoder.Decode(c.converted(), v.Value)
		}
		r.reportFaults(d, c, decoder.Faults)
		valid = valid && c.complaint == "" && len(decoder.Faults) == 0
		for _, leaf := range decoder.Leaves {
			v.keys = append(v.keys, keyOrigin{leaf.Keys, c.originOf(leaf.Given)})
		}
	}
	if !valid {
		v.refuse(d, used[0])
		return
	}
	v.Text, v.assembled = d.Codec.Format(v.Value), len(used) > 1 || used[0].role == param.RolePart
	v.Reading = v.WithFingerprint(given.String())
	used[0].Reading = v.Reading
	r.accept(v, d, used[0])
}

// reportFaults gives each bad part a message of its own, at its own line.
func (r *ranker) reportFaults(d *param.Declaration, c *candidate, faults codec.Faults) {
	// Even the keys of a secret may be secret.
	if len(faults) > 0 && d.Info.Secret {
		c.complaint, faults = c.describe(d)+" "+d.Explain(faults), nil
	}
	if c.complaint != "" {
		r.found.add(problem.New(problem.SeverityError, d.Info.Name, c.Origin, c.complaint))
	}
	for _, fault := range faults {
		name := printable.Cut(strings.Join(append([]string{d.Info.Name}, fault.Given...), "."))
		r.found.add(problem.New(problem.SeverityError, d.Info.Name, c.originOf(fault.Given), name+" "+fault.Complaint))
	}
}

// spelledName ends with the part as a new key would be spelled. A variable's case means nothing.
func (c *candidate) spelledName() string {
	if c.Variable != "" || len(param.Normal(c.Name)) != len(c.Name) {
		return c.part
	}
	return c.Name
}

// converted returns the value that a table stands for, which differs under a name with a converter.
func (c *candidate) converted() any {
	if c.convert == nil {
		return c.Raw
	}
	text, _ := (*c.convert)(codec.Spell(c.Raw)) // reading the candidate has reported an error
	return text
}

// originOf returns the place of a part of the candidate's value.
func (c *candidate) originOf(path []string) problem.Origin {
	origin := c.Origin
	if c.LineOf != nil && c.role != param.RolePart {
		origin.Line = cmp.Or(c.LineOf(path), origin.Line)
	}
	return origin
}

// droppedKeys returns the outermost keys that an outranked table sets and the value's own sources do not.
func droppedKeys(d *param.Declaration, loser *candidate, kept []keyOrigin) []string {
	isKept := map[string]bool{}
	for _, leaf := range kept {
		for depth := range leaf.keys {
			isKept[strings.Join(leaf.keys[:depth+1], ".")] = true
		}
	}
	var decoder codec.Decoder
	decoder.Decode(loser.converted(), d.CopyOfDefault().Value)
	var dropped []string
	for _, leaf := range decoder.Leaves {
		for depth := range leaf.Keys {
			if key := strings.Join(leaf.Keys[:depth+1], "."); !isKept[key] {
				dropped = append(dropped, key)
				break
			}
		}
	}
	return slices.Compact(dropped)
}
