package config

import (
	"cmp"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/mca/mca/internal/printable"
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

// with returns the report with more errors. They replace the warnings about the same names,
// and are left out where a name already has an error.
func (r Report) with(errs []Problem) Report {
	for _, problem := range errs {
		at := slices.IndexFunc(r.Problems, func(p Problem) bool { return p.Name == problem.Name && p.Source == problem.Source })
		if at < 0 {
			r.Problems = append(r.Problems, problem)
		} else if r.Problems[at].Severity == SeverityWarning {
			r.Problems[at] = problem
		}
	}
	sortProblems(r.Problems)
	return r
}

func sortProblems(problems []Problem) {
	slices.SortStableFunc(problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Source.Name, b.Source.Name), a.Source.Line-b.Source.Line)
	})
}

// A claim is one entry's bid for a parameter.
type claim struct {
	*entry
	from *layer
	rank int32
	role role

	reading
	complaint string // the whole message, if the value is bad
}

// A bid is a claim in brief, for the time between collecting and deciding.
type bid struct {
	entry int32
	next  int32 // the number of the parameter's next bid, counting from 1; 0 at the last
	rank  int32
	role  role
}

// A resolver decides the values of one load.
type resolver struct {
	*schema
	strict bool
	policy namePolicy
	report Report

	layers []*layer // by rank, from 1
	bids   []bid
	// chains holds the numbers of each parameter's first and last bid.
	chains []struct{ first, last int32 }
}

// resolve ranks layers, of which later ones win, into a snapshot.
func resolve(s *schema, strict bool, policy namePolicy, layers []*layer) Report {
	r := &resolver{schema: s, strict: strict, policy: policy}
	r.chains = make([]struct{ first, last int32 }, len(s.params))
	var files []FileStatus
	complete := true
	r.layers = append([]*layer{foreignLayer(s, layers)}, layers...)
	for i, from := range slices.Backward(r.layers) {
		r.collect(from, int32(i+1))
		if from.file.Path != "" {
			files = append(files, from.file)
		}
		complete = complete && !from.broken()
	}
	values := make([]value, len(s.params))
	var claims []claim
	for i, param := range s.params {
		if !r.takeOnlyBid(&values[i], i) {
			claims = r.appendClaims(claims[:0], i)
			r.decide(&values[i], param, claims, complete)
		}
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
	r.hideSecrets(snapshot)
	sortProblems(r.report.Problems)
	snapshot.warnings = withSeverity(r.report.Problems, SeverityWarning)
	r.report.Snapshot = snapshot
	return r.report
}

// collect files each entry of a layer under the parameter that it names.
func (r *resolver) collect(from *layer, rank int32) {
	for _, problem := range from.problems {
		r.add(problem)
	}
	r.report.Problems = append(r.report.Problems, from.outage...)
	r.bids = slices.Grow(r.bids, len(from.entries))
	for i := range from.entries {
		e := &from.entries[i]
		meaning, known := r.spellings[e.name]
		if !known {
			meaning, known = r.spellings[strings.ToLower(e.name)]
		}
		if known {
			r.report.Checked++
			r.file(meaning.param, bid{entry: int32(i), rank: rank, role: meaning.role})
		} else if !e.incidental || e.origin.Kind == KindFlag && r.ownerOfField(e.name) != nil {
			r.report.Checked++
			r.report.Unknown++
			if problem, found := r.policy.unknown(r.schema, e, from); found {
				r.add(problem)
			}
		}
	}
}

func (r *resolver) file(param int32, b bid) {
	r.bids = append(r.bids, b)
	chain, number := &r.chains[param], int32(len(r.bids))
	if chain.first == 0 {
		chain.first = number
	} else {
		r.bids[chain.last-1].next = number
	}
	chain.last = number
}

// takeOnlyBid settles the usual case, a good value from one place, without weighing claims.
// It leaves out the parameters with checks of the program's own, which should run only once.
func (r *resolver) takeOnlyBid(v *value, param int) bool {
	d, chain := r.params[param], r.chains[param]
	if chain.first == 0 || chain.first != chain.last || d.members != nil || len(d.checks) > 0 || d.info.Required {
		return false
	}
	b := r.bids[chain.first-1]
	e := &r.layers[b.rank-1].entries[b.entry]
	if b.role != roleValue || d.read(e.raw, &v.reading) != nil {
		return false
	}
	v.origin, v.rank = &e.origin, b.rank
	return true
}

func (r *resolver) appendClaims(claims []claim, param int) []claim {
	for number := r.chains[param].first; number != 0; number = r.bids[number-1].next {
		b := r.bids[number-1]
		from := r.layers[b.rank-1]
		claims = append(claims, claim{entry: &from.entries[b.entry], from: from, rank: b.rank, role: b.role})
	}
	return claims
}

// howToSet names the strongest variable and file that could set a parameter.
func (r *resolver) howToSet(d *declaration) string {
	name := d.info.Name
	var variable, file string
	for _, from := range r.layers {
		switch {
		case from.environ != nil && from.prefix == defaultPrefix:
			variable = "the variable " + from.prefix + name
		case from.environ != nil:
			variable = "the variable " + from.prefix + strings.ToUpper(name)
		case from.file.Kind != KindFile:
		case from.folder:
			file = "the file " + filepath.Join(from.file.Path, name)
		default:
			file = name + " in " + from.file.Path
		}
	}
	if variable == "" && file == "" {
		return ""
	}
	return "; set " + strings.Join(slices.DeleteFunc([]string{variable, file}, func(way string) bool { return way == "" }), ", or ")
}

// decide picks a parameter's value from its claims, which come strongest source first.
func (r *resolver) decide(v *value, d *declaration, claims []claim, complete bool) {
	v.reading, v.origin = d.defaultReading(), &declaredOrigin
	if len(claims) == 0 && d.info.Required {
		v.invalid = true
		if complete {
			r.add(newProblem(SeverityError, d.info.Name, *v.origin, d.info.Name+" is required and not set"+r.howToSet(d)+"; want "+d.info.Accepts))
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
		winner, v.origin, v.rank = c, &c.origin, c.rank
		if c.complaint == "" && d.info.Required && c.isEmpty() {
			c.complaint = d.info.Name + " is required, and is empty; want " + d.info.Accepts
		}
		v.invalid = c.complaint != ""
		if v.invalid {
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
	if err := d.read(raw, &c.reading); err != nil {
		c.complaint = c.describe(d) + " " + d.complaint(err)
	}
}

// isEmpty reports whether a claim that was read holds blank text, or a list or map with no items.
func (c *claim) isEmpty() bool {
	kind := c.value.Kind()
	return strings.TrimSpace(c.text) == "" || (kind == reflect.Slice || kind == reflect.Map) && c.value.Len() == 0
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
	if _, isArray := c.raw.([]any); isArray && !d.confidential() {
		return name + " = " + printable.Cut(spell(c.raw)) // its items have their own quotes
	}
	return name + " = " + printable.Quote(d.shown(spell(c.raw)))
}
