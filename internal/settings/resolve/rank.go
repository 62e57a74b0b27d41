package resolve

import (
	"fmt"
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
	layer *source.Layer
	rank  int32
	role  param.Role

	param.Reading
	complaint string // the whole message, if the value is bad
}

func (c *candidate) read(d *param.Declaration) {
	raw := c.Raw
	if c.role == param.RoleExclude {
		raw = codec.Excluding{Raw: raw}
	}
	if err := d.Read(raw, &c.Reading); err != nil {
		c.complaint = c.describe(d) + " " + d.Explain(err)
	}
}

// describe returns name = "value" as the user wrote it.
func (c *candidate) describe(d *param.Declaration) string {
	name := strings.ToLower(c.Name)
	if _, isText := c.Raw.(string); !isText && d.Structured() {
		return name
	}
	if _, isArray := c.Raw.([]any); isArray && !d.Confidential() {
		return name + " = " + printable.Cut(codec.Spell(c.Raw)) // its items have their own quotes
	}
	return name + " = " + printable.Quote(d.ShowText(codec.Spell(c.Raw)))
}

// A ranker decides which entry gives each parameter its value.
type ranker struct {
	entries *entryIndex
	before  *Snapshot // nil at the start
	found   *findings
	buffer  []candidate
}

// decide sets v to the strongest source's value, and records the values that it outranks.
func (r *ranker) decide(v *value, index int, d *param.Declaration) {
	r.buffer = r.entries.appendCandidates(r.buffer[:0], index)
	var winner *candidate
	for rest := r.buffer; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].rank == rest[0].rank && rest[0].rank != fallbackRank {
			n++
		}
		c := r.chooseInLayer(d, rest[:n])
		rest = rest[n:]
		if winner == nil {
			winner = c
		} else {
			v.outranked = append(v.outranked, r.outrank(d, winner, c))
		}
	}
	switch {
	case winner == nil:
		v.Reading, v.origin = d.CopyOfDefault(), &defaultOrigin
	case winner.complaint != "":
		v.Reading, v.origin, v.rank = d.CopyOfDefault(), &winner.Origin, winner.rank
		v.refused = new(codec.Spell(winner.Raw))
		r.found.add(problem.New(problem.SeverityError, d.Info.Name, winner.Origin, winner.complaint))
	default:
		v.Reading, v.origin, v.rank = winner.Reading, &winner.Origin, winner.rank
		r.checkExcluded(d, winner)
	}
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
		excludedNow := r.before != nil && !r.before.valueOf(d).Value.Interface().(codec.Filter).Allows(name)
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
		return outrankedValue{codec.Spell(loser.Raw), loser.Origin}
	case winner.Origin.Kind == problem.KindOverride && winner.complaint == "" && !loser.Equal(winner.Reading):
		r.warn(d, loser, "%s has no effect: the override at %s outranks it", loser.describe(d), winner.Origin)
	}
	return outrankedValue{loser.Text, loser.Origin}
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
		if c.role == param.RoleDeprecated {
			r.warn(d, c, "%s is deprecated; use %s", c.Name, d.Info.Name)
		}
		if chosen == nil {
			chosen = c
		} else {
			chosen = r.chooseOfTwo(d, chosen, c)
		}
	}
	return chosen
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
