package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mca/mca/config/internal/printable"
)

// Report is all that a load found.
type Report struct {
	// Snapshot holds the values. One that has an error holds its default instead.
	Snapshot *Snapshot
	// Problems holds the errors and then the warnings, each in the order of their places.
	Problems []Problem
	// Checked counts the settings that the sources give, and Unknown those that name no parameter.
	Checked, Unknown int
}

// Err returns an *[Error] if any problem is an error, and else nil.
func (r Report) Err() error {
	if len(r.Problems) > 0 && r.Problems[0].Severity == SeverityError {
		return &Error{Problems: r.Problems}
	}
	return nil
}

// A claim is one entry's bid for a parameter.
type claim struct {
	*entry
	from *layer
	rank int
	role role

	reading
	complaint string // the whole message, if the value is bad
}

// A resolver decides the values of one load.
type resolver struct {
	*schema
	strict, lenient bool
	report          Report
}

// resolve ranks layers, of which later ones win, into a snapshot.
func resolve(s *schema, opts Options, layers []*layer) Report {
	r := &resolver{schema: s, strict: opts.Strict, lenient: opts.Lenient}
	claims := make([][]claim, len(s.params))
	var files []FileStatus
	complete := true
	layers = append([]*layer{foreignLayer(s, layers)}, layers...)
	for i, from := range slices.Backward(layers) {
		r.collect(from, i+1, claims)
		if from.file.Path != "" {
			files = append(files, from.file)
		}
		complete = complete && !from.broken()
	}
	values := make([]value, len(s.params))
	for i, param := range s.params {
		values[i] = r.decide(param, claims[i], complete)
	}
	snapshot := newSnapshot(s, values)
	snapshot.files = files
	// With a source unread, a check would judge values that are not the user's.
	if complete {
		r.runChecks(snapshot)
	}
	return r.finish(snapshot)
}

func (r *resolver) add(problem Problem) {
	if r.strict {
		problem.Severity = SeverityError
	}
	r.report.Problems = append(r.report.Problems, problem)
}

func (r *resolver) warn(d *declaration, c *claim, format string, args ...any) {
	r.add(newProblem(SeverityWarning, d.info.Name, c.origin, fmt.Sprintf(format, args...)))
}

func (r *resolver) runChecks(snapshot *Snapshot) {
	for _, check := range r.checks {
		if problem, found := check.run(snapshot); found {
			r.add(problem)
		}
	}
}

func (r *resolver) finish(snapshot *Snapshot) Report {
	slices.SortStableFunc(r.report.Problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Source.Name, b.Source.Name), a.Source.Line-b.Source.Line)
	})
	snapshot.warnings = withSeverity(r.report.Problems, SeverityWarning)
	r.report.Snapshot = snapshot
	return r.report
}

// collect files each entry of a layer under the parameter that it names.
func (r *resolver) collect(from *layer, rank int, claims [][]claim) {
	for _, problem := range from.problems {
		r.add(problem)
	}
	r.report.Problems = append(r.report.Problems, from.outage...)
	for i := range from.entries {
		e := &from.entries[i]
		meaning, known := r.spellings[strings.ToLower(e.name)]
		if known {
			r.report.Checked++
			claims[meaning.param] = append(claims[meaning.param], claim{entry: e, from: from, rank: rank, role: meaning.role})
		} else if !e.incidental {
			r.report.Checked++
			r.report.Unknown++
			if problem, found := r.unknown(e, from, r.lenient); found {
				r.add(problem)
			}
		}
	}
}

// decide picks a parameter's value from its claims, which come strongest source first.
func (r *resolver) decide(d *declaration, claims []claim, complete bool) value {
	v := value{reading: d.fallback, origin: Origin{Kind: KindDefault}}
	if len(claims) == 0 && d.info.Required {
		v.invalid = true
		if complete {
			r.add(newProblem(SeverityError, d.info.Name, v.origin, d.info.Name+" is required and not set; want "+d.info.Accepts))
		}
	}
	var winner *claim
	for len(claims) > 0 {
		n := 1
		for n < len(claims) && claims[n].rank == claims[0].rank && !claims[0].from.foreign {
			n++
		}
		c := r.settle(d, claims[:n])
		claims = claims[n:]
		if winner != nil {
			v.shadowed = append(v.shadowed, r.outrank(d, winner, c))
			continue
		}
		winner, v.origin, v.rank = c, c.origin, c.rank
		if v.invalid = c.complaint != ""; v.invalid {
			r.add(newProblem(SeverityError, d.info.Name, c.origin, c.complaint))
			continue
		}
		v.reading = c.reading
		if d.members != nil {
			if complaint := d.members.unknownIn(c.value.Interface().(Filter)); complaint != "" {
				r.warn(d, c, "%s %s", c.describe(d), complaint)
			}
		}
	}
	return v
}

func (r *resolver) outrank(d *declaration, winner, loser *claim) shadow {
	switch {
	case loser.complaint != "":
		r.warn(d, loser, "%s (no effect while %s outranks it)", loser.complaint, winner.origin)
		return shadow{spell(loser.raw), loser.origin}
	case winner.origin.Kind == KindOverride && winner.complaint == "" && !loser.equal(winner.reading):
		r.warn(d, loser, "%s has no effect: the override at %s outranks it", loser.describe(d), winner.origin)
	}
	return shadow{loser.text, loser.origin}
}

// settle reads the claims of one source on one parameter, and returns the one that counts.
func (r *resolver) settle(d *declaration, claims []claim) *claim {
	var kept *claim
	for i := range claims {
		c := &claims[i]
		if later := repeatOf(claims, i); later != nil {
			r.warn(d, c, "%s has no effect: line %d sets it again", c.describe(d), later.origin.Line)
			continue
		}
		c.read(d)
		if c.role == roleDeprecated {
			r.warn(d, c, "%s is deprecated; use %s", c.name, d.info.Name)
		}
		if kept == nil {
			kept = c
		} else {
			kept = r.reconcile(d, kept, c)
		}
	}
	return kept
}

// repeatOf returns the claim that replaces claims[i], in a source where the last line wins.
func repeatOf(claims []claim, i int) *claim {
	for j := i + 1; claims[i].from.lastWins && j < len(claims); j++ {
		if strings.EqualFold(claims[i].name, claims[j].name) {
			return &claims[j]
		}
	}
	return nil
}

// reconcile returns the one of two claims from one source that counts.
func (r *resolver) reconcile(d *declaration, first, second *claim) *claim {
	switch {
	case first.complaint != "":
		return first
	case second.complaint != "":
		return second
	case first.equal(second.reading):
		return first
	}
	if d.members != nil && (first.role == roleExclude || second.role == roleExclude) {
		include, exclude := first, second
		if first.role == roleExclude {
			include, exclude = second, first
		}
		switch {
		case include.text == "":
			return exclude
		case exclude.text == "":
			return include
		case !strings.HasPrefix(include.text, "^"):
			r.warn(d, exclude, "%s has no effect: the include list at %s wins", exclude.describe(d), include.origin)
			return include
		}
	}
	second.complaint = fmt.Sprintf("%s contradicts %s at %s; keep one of them", second.describe(d), first.describe(d), first.origin)
	return second
}

func (c *claim) read(d *declaration) {
	raw := c.raw
	if c.role == roleExclude {
		raw = excluding{raw}
	}
	var err error
	if c.reading, err = d.read(raw); err != nil {
		c.complaint = c.describe(d) + " " + d.complaint(err)
	}
}

// describe returns name = "value" as the user wrote it.
func (c *claim) describe(d *declaration) string {
	name := strings.ToLower(c.name)
	if c.from.foreign {
		name = d.info.Name
	}
	if _, isText := c.raw.(string); !isText && d.codec.name == structuredType {
		return name
	}
	return name + " = " + printable.Quote(d.shown(spell(c.raw)))
}
