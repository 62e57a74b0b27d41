// Package convert writes one of Open MPI's files as TOML or for version 5, and a TOML file in Open MPI's syntax.
package convert

import (
	"bytes"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/lint"
	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/openmpi/rank"
	"github.com/mca/mca/internal/openmpi/source"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/scalar"
)

// File returns a file's text in the other syntax, with its comments. ranked must have data as its only source.
//
// Open MPI gets the same values from the result, even those that it misreads. Where it can use
// none, the result has the likely meaning. Each such case is a comment in the result and a warning.
func File(file config.Origin, data []byte, ranked *rank.Result) (result string, warnings []config.Problem) {
	c := newConversion(ranked)
	text, _ := scalar.Decode(data) // package source has done so once
	if source.IsTOML(file.Name) {
		c.toConf(text)
	} else {
		c.toTOML(file, text)
	}
	return c.text.String(), c.warnings
}

// A conversion is a file that is being written, line by line.
type conversion struct {
	ranked   *rank.Result
	entries  []*source.Entry  // of the lines still to come
	problems []config.Problem // likewise
	text     strings.Builder
	warnings []config.Problem
}

func newConversion(ranked *rank.Result) *conversion {
	c := &conversion{ranked: ranked, entries: slices.Clone(ranked.Sources.Entries), problems: lint.Check(ranked)}
	slices.SortStableFunc(c.problems, func(a, b config.Problem) int { return a.Source.Line - b.Source.Line })
	slices.SortStableFunc(c.entries, func(a, b *source.Entry) int { return a.Origin.Line - b.Origin.Line })
	return c
}

func (c *conversion) takeEntries(line int) []*source.Entry {
	return source.TakeWhile(&c.entries, func(e *source.Entry) bool { return e.Origin.Line == line })
}

// noteProblems writes the problems up to a line.
func (c *conversion) noteProblems(line int) {
	for _, p := range source.TakeWhile(&c.problems, func(p config.Problem) bool { return p.Source.Line <= line }) {
		c.note(p.Name, p.Source, p.Message)
	}
}

// note gives a warning, both in the file and beside it.
func (c *conversion) note(key string, at config.Origin, message string) {
	warning := problem.New(config.SeverityWarning, key, at, message)
	c.warnings = append(c.warnings, warning)
	c.line("# warning: " + warning.Message)
}

func (c *conversion) line(text string) { c.text.WriteString(text + "\n") }

// comment returns one line of text as a comment, with its control characters spelled out.
func comment(text string) string {
	parts := strings.Split(strings.TrimRight(text, params.Blanks), "\t")
	for i := range parts {
		parts[i] = printable.Escape(parts[i])
	}
	text = strings.Join(parts, "\t")
	if text == "" || text[0] == '#' {
		return "#" + strings.TrimPrefix(text, "#")
	}
	return "# " + text
}

// toConf writes a TOML file's settings as name = value lines.
func (c *conversion) toConf(text []byte) {
	comments := commentsOf(text)
	number, end := 0, 0
	for line := range bytes.Lines(text) {
		number, end = number+1, end+len(line)
		// After a value, Open MPI would take a comment for a part of it.
		for _, span := range source.TakeWhile(&comments, func(r unstable.Range) bool { return int(r.Offset) < end }) {
			c.line(comment(string(text[span.Offset : span.Offset+span.Length])))
		}
		c.noteProblems(number)
		for _, e := range c.takeEntries(number) {
			c.confLine(e)
		}
		if len(bytes.TrimSpace(line)) == 0 {
			c.line("")
		}
	}
}

func (c *conversion) confLine(e *source.Entry) {
	line := e.Key + " = " + e.Raw
	if e.Raw == "" {
		line = e.Key + " ="
	}
	switch {
	case e.Dropped:
		c.note(e.Key, e.Origin, printable.Cut(e.Key)+" is left as a comment, since its value has no clear meaning")
	case e != c.ranked.Outcomes[e.Target()].Winner && !e.Ignored():
		c.note(e.Key, e.Origin, printable.Cut(e.Key)+" is left as a comment, since another line sets it")
	case !source.ReadsBack(line, e.Key, e.Raw) || strings.ContainsRune(e.Raw, '\r'):
		c.note(e.Key, e.Origin, e.String()+" is left as a comment, since Open MPI's files cannot hold it; set it in a variable")
	default:
		c.line(line)
		return
	}
	c.line(comment(line))
}

// commentsOf returns the places of a valid TOML text's comments, in order.
func commentsOf(text []byte) []unstable.Range {
	var found []unstable.Range
	var visit func(*unstable.Node)
	visit = func(node *unstable.Node) {
		for ; node != nil; node = node.Next() {
			if node.Kind == unstable.Comment {
				found = append(found, node.Raw)
			}
			visit(node.Child())
		}
	}
	parser := unstable.Parser{KeepComments: true}
	parser.Reset(text)
	for parser.NextExpression() {
		visit(parser.Expression())
	}
	return found
}
