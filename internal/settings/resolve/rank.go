package resolve

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/codec"
	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/source"
)

// A candidate is an entry that may become a parameter's value.
type candidate struct {
	*source.Entry
	layer   *source.Layer
	rank    int32
	role    param.Role
	convert *param.Converter
	part    string // of a structured value, for [param.RolePart]

	param.Reading
	err       error
	complaint string // the whole message, if the value is bad
}

// read parses the value. The checks wait until it has won, or at least stands whole.
func (c *candidate) read(d *param.Declaration) {
	if c.Fault != nil {
		fault := cmp.Or(c.Fault.Detailed, c.Fault.Discreet)
		if d.Confidential() {
			fault = c.Fault.Discreet
		}
		c.complaint = cmp.Or(c.Variable, c.name()) + " " + fault
		return
	}
	c.refuseIf(d, d.ParseAs(param.Meaning{Role: c.role, Convert: c.convert}, c.Raw, &c.Reading))
}

func (c *candidate) refuseIf(d *param.Declaration, err error) {
	if err != nil {
		c.err, c.complaint = err, c.describe(d)+" "+d.Explain(err)
	}
}

// name returns the name as the user wrote it. The origin of a .env file does not show the variable.
func (c *candidate) name() string {
	if c.Variable != "" && c.Variable != c.Origin.Name {
		return c.Variable
	}
	return strings.ToLower(c.Name)
}

// describe returns name = "value" as the user wrote it.
func (c *candidate) describe(d *param.Declaration) string {
	if _, isText := c.Raw.(string); !isText && d.Structured() {
		return c.name()
	}
	if _, isArray := c.Raw.([]any); isArray && !d.Confidential() {
		return c.name() + " = " + printable.Cut(codec.Spell(c.Raw)) // its items have their own quotes
	}
	return c.name() + " = " + printable.Quote(d.ShowText(codec.Spell(c.Raw)))
}

// A ranker decides which entry gives each parameter its value.
type ranker struct {
	entries    *entryIndex
	before     *Snapshot // nil at the start
	found      *findings
	readLinked source.LinkedFileReader
	// template is the value that the parameter at hand inherits, if it is an instance's.
	template *value
	buffer   []candidate
}

// decide sets v to the strongest source's value, and records the values that it outranks.
func (r *ranker) decide(v *value, index int, d *param.Declaration) {
	r.buffer = r.entries.appendCandidates(r.buffer[:0], index)
	if d.Advice != "" {
		for i := range r.buffer {
			r.warn(d, &r.buffer[i], "%s has no effect any more: %s", r.buffer[i].name(), d.Advice)
		}
		r.buffer = r.buffer[:0]
	}
	if r.template != nil {
		if len(r.buffer) == 0 {
			v.inherit(r.template)
			return
		}
		if !d.Structured() {
			defer r.outrankTemplate(v)
		}
	}
	if len(r.buffer) == 0 {
		v.Reading, v.origin = d.CopyOfDefault(), &defaultOrigin
		if d.HasContent {
			r.accept(v, d, &candidate{Entry: &source.Entry{Name: d.Info.Name, Raw: v.Text, Origin: defaultOrigin}, Reading: v.Reading})
		}
		return
	}
	if d.Structured() {
		r.decideStructured(v, d, r.buffer)
		return
	}
	var winner *candidate
	for inLayer := range byLayer(r.buffer) {
		c := r.chooseInLayer(d, inLayer)
		if winner == nil {
			winner = c
			continue
		}
		if c.complaint == "" && !d.HasContent {
			c.refuseIf(d, d.Check(c.Reading))
		}
		v.outranked = append(v.outranked, r.outrank(d, winner, c))
	}
	v.origin, v.rank = &winner.Origin, winner.rank
	r.accept(v, d, winner)
	if v.refused == nil {
		r.checkExcluded(d, winner)
	}
}

func (r *ranker) outrankTemplate(v *value) {
	if r.template.rank > 0 && r.template.refused == nil {
		v.outranked = append(v.outranked, outrankedValue{text: r.template.Text, origin: *r.template.origin, inherited: true})
	}
}

// byLayer yields the candidates of one layer at a time.
func byLayer(candidates []candidate) iter.Seq[[]candidate] {
	return func(yield func([]candidate) bool) {
		for len(candidates) > 0 {
			n := 1
			for n < len(candidates) && candidates[n].rank == candidates[0].rank && candidates[0].rank != fallbackRank {
				n++
			}
			if !yield(candidates[:n]) {
				return
			}
			candidates = candidates[n:]
		}
	}
}

// accept completes the winner's value and checks it. If it is bad, v gets the default.
func (r *ranker) accept(v *value, d *param.Declaration, winner *candidate) {
	if winner.complaint == "" {
		if err := r.fillContents(d, &winner.Reading); err != nil {
			winner.complaint = winner.name() + " " + err.Error()
		}
	}
	// The default is trusted: it may stand for "not set", and fail a check on purpose.
	if winner.complaint == "" && v.rank > 0 {
		winner.refuseIf(d, d.Check(winner.Reading))
	}
	v.Reading = winner.Reading
	if winner.complaint != "" {
		r.found.add(problem.New(problem.SeverityError, d.Info.Name, winner.Origin, winner.complaint))
		v.refuse(d, winner)
	}
}

func (v *value) refuse(d *param.Declaration, c *candidate) {
	v.Reading, v.refused = d.CopyOfDefault(), new(codec.Spell(c.Raw))
}

// checkExcluded reports a filter that excludes an unknown name. That may be another program's, so it
// is an error only as a near miss: in the program's own source, or of a name that is excluded now.
func (r *ranker) checkExcluded(d *param.Declaration, c *candidate) {
	if !d.IsFilter() {
		return
	}
	filter := c.Value.Interface().(codec.Filter)
	complaint, meant := d.Codec.UnknownIn(filter)
	if complaint == "" {
		return
	}
	letInByMistake := func(name string) bool {
		excludedNow := r.before != nil && r.before.Has(d) && !r.before.valueOf(d).Value.Interface().(codec.Filter).Allows(name)
		return filter.Allows(name) && (excludedNow || !c.layer.Shared)
	}
	severity := problem.SeverityWarning
	if slices.ContainsFunc(meant, letInByMistake) {
		severity = problem.SeverityError
	}
	r.found.add(problem.New(severity, d.Info.Name, c.Origin, c.describe(d)+" "+complaint))
}

func (r *ranker) warn(d *param.Declaration, c *candidate, format string, args ...any) {
	r.found.add(problem.New(problem.SeverityWarning, d.Info.Name, c.Origin, fmt.Sprintf(format, args...)))
}

func (r *ranker) outrank(d *param.Declaration, winner, loser *candidate) outrankedValue {
	switch {
	case loser.complaint != "":
		r.warn(d, loser, "%s (no effect while %s outranks it)", loser.complaint, winner.Origin)
		return outrankedValue{text: codec.Spell(loser.Raw), origin: loser.Origin}
	case winner.Origin.Kind == problem.KindOverride && winner.complaint == "" && !loser.Equal(winner.Reading):
		r.warn(d, loser, "%s has no effect: the override at %s outranks it", loser.describe(d), winner.Origin)
	}
	return outrankedValue{text: loser.Text, origin: loser.Origin}
}

// chooseInLayer reads what one layer gives for one parameter, and returns the candidate that counts.
func (r *ranker) chooseInLayer(d *param.Declaration, candidates []candidate) *candidate {
	var chosen *candidate
	for i := range candidates {
		c := &candidates[i]
		if later := repeatOf(candidates, i); later != nil {
			r.warn(d, c, "%s has no effect: line %d sets it again", c.describe(d), later.Origin.Line)
			continue
		}
		c.read(d)
		r.warnIfDeprecated(d, c)
		if chosen == nil {
			chosen = c
		} else {
			chosen = r.chooseOfTwo(d, chosen, c)
		}
	}
	return chosen
}

func (r *ranker) warnIfDeprecated(d *param.Declaration, c *candidate) {
	switch {
	case c.convert != nil && c.complaint == "":
		r.warn(d, c, "%s is deprecated; write %s = %s", c.describe(d), d.Info.Name, printable.Quote(d.ShowText(codec.Spell(c.converted()))))
	case c.role == param.RoleDeprecated:
		r.warn(d, c, "%s is deprecated; use %s", c.Name, d.Info.Name)
	}
	if !d.IsFilter() {
		return
	}
	if old, current := d.Codec.OldNameIn(c.Raw); old != "" {
		r.warn(d, c, "the name %s is deprecated; use %s", old, current)
	}
}

// repeatOf returns the candidate that replaces candidates[i], in a layer where the last line wins.
func repeatOf(candidates []candidate, i int) *candidate {
	for j := i + 1; candidates[i].layer.LastWins && j < len(candidates); j++ {
		if strings.EqualFold(candidates[i].Name, candidates[j].Name) {
			return &candidates[j]
		}
	}
	return nil
}

// chooseOfTwo returns the one of two candidates from one layer that counts.
func (r *ranker) chooseOfTwo(d *param.Declaration, first, second *candidate) *candidate {
	switch {
	case first.complaint != "":
		return first
	case second.complaint != "":
		return second
	case first.Equal(second.Reading):
		return first
	}
	if first.role == param.RoleExclude || second.role == param.RoleExclude {
		include, exclude := first, second
		if first.role == param.RoleExclude {
			include, exclude = second, first
		}
		switch {
		case include.Text == "":
			return exclude
		case exclude.Text == "":
			return include
		case !strings.HasPrefix(include.Text, "^"):
			r.warn(d, exclude, "%s has no effect: the include list at %s wins", exclude.describe(d), include.Origin)
			return include
		}
	}
	second.complaint = fmt.Sprintf("%s contradicts %s at %s; keep one of them", second.describe(d), first.describe(d), first.Origin)
	return second
}
