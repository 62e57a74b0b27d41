package openmpi

import (
	"context"
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/scalar"
	"github.com/mca/mca/internal/settings/watch"
)

// Convert returns a file's text in the other syntax, with its comments: Open MPI's if path ends
// in .toml, and else TOML. Of opts it heeds only Allow.
//
// Open MPI gets the same values from the result, even those that it misreads. Where it can use
// none, the result has the likely meaning. Each such case is a comment in the result and one of
// the warnings. The error is a [*config.Error], for a file that cannot be read at all.
func (c *Catalog) Convert(ctx context.Context, path string, opts Options) (string, []config.Problem, error) {
	l := c.newLoad(Options{Environ: []string{}, Allow: opts.Allow})
	file := config.Origin{Kind: config.KindFile, Name: path}
	content := watch.Read(ctx, watch.Target{Path: path})
	if content.Err != nil {
		l.report(config.SeverityError, "", file, "cannot be read: "+content.Err.Error())
		return "", nil, &config.Error{Problems: l.problems}
	}
	entries, ok := l.parse(file, content.Data)
	if !ok {
		return "", nil, &config.Error{Problems: l.problems}
	}
	l.listed.addAll(entries)
	l.finish()
	text, _ := scalar.Decode(content.Data) // parse has done so once
	out := &conversion{load: l, file: file, pending: slices.Clone(l.problems)}
	slices.SortStableFunc(out.pending, func(a, b config.Problem) int { return a.Source.Line - b.Source.Line })
	slices.SortStableFunc(entries, func(a, b *entry) int { return a.origin.Line - b.origin.Line })
	if isTOML(path) {
		out.toConf(text, entries)
	} else {
		out.toTOML(text, entries)
	}
	return out.text.String(), out.warnings, nil
}

// A conversion is a file being written in the other syntax. Both have the same comments.
type conversion struct {
	*load
	file     config.Origin
	text     strings.Builder
	pending  []config.Problem // the findings of the lines still to come
	warnings []config.Problem
}

// findings writes those up to a line.
func (c *conversion) findings(line int) {
	due := takeWhile(&c.pending, func(p config.Problem) bool { return p.Source.Line <= line })
	for _, problem := range due {
		c.note(problem.Name, problem.Source, problem.Message)
	}
}

// note gives a warning, both in the file and beside it.
func (c *conversion) note(key string, at config.Origin, message string) {
	warning := newProblem(config.SeverityWarning, key, at, message)
	c.warnings = append(c.warnings, warning)
	c.line("# warning: " + warning.Message)
}

func (c *conversion) line(text string) { c.text.WriteString(text + "\n") }

// comment returns one line of text as a comment, with its control characters spelled out.
func comment(text string) string {
	parts := strings.Split(strings.TrimRight(text, cBlanks), "\t")
	for i := range parts {
		parts[i] = printable.Escape(parts[i])
	}
	if text = strings.Join(parts, "\t"); text == "" || text[0] == '#' {
		return "#" + strings.TrimPrefix(text, "#")
	}
	return "# " + text
}
