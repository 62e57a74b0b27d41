package openmpi

import (
	"bytes"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/mca/mca/internal/printable"
)

// toConf writes a TOML file's settings as name = value lines.
func (c *conversion) toConf(text []byte, entries []*entry) {
	comments := commentsOf(text)
	number, end := 0, 0
	for line := range bytes.Lines(text) {
		number, end = number+1, end+len(line)
		// After a value, Open MPI would take a comment for a part of it.
		for _, span := range takeWhile(&comments, func(r unstable.Range) bool { return int(r.Offset) < end }) {
			c.line(comment(string(text[span.Offset : span.Offset+span.Length])))
		}
		c.findings(number)
		for _, e := range takeWhile(&entries, func(e *entry) bool { return e.origin.Line == number }) {
			c.confLine(e)
		}
		if len(bytes.TrimSpace(line)) == 0 {
			c.line("")
		}
	}
}

func (c *conversion) confLine(e *entry) {
	line := e.key + " = " + e.raw
	if e.raw == "" {
		line = e.key + " ="
	}
	read := scanFile(line + "\n").settings
	switch {
	case e.lost:
		c.note(e.key, e.origin, printable.Cut(e.key)+" is left as a comment, since its value has no clear meaning")
	case e != c.outcomes[e.subject()].winner && !e.futile():
		c.note(e.key, e.origin, printable.Cut(e.key)+" is left as a comment, since another line sets it")
	case len(read) != 1 || read[0].key != e.key || read[0].raw != e.raw || strings.ContainsRune(e.raw, '\r'):
		c.note(e.key, e.origin, e.String()+" is left as a comment, since Open MPI's files cannot hold it; set it in a variable")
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
	for parser.Reset(text); parser.NextExpression(); {
		visit(parser.Expression())
	}
	return found
}
