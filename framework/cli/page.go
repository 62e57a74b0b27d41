package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/mca/mca/config"
)

// A colour is an ANSI graphic rendition.
type colour string

const (
	plain  colour = ""
	bold   colour = "1"
	faint  colour = "2"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
)

// A page collects output, so that it is written at once and its error is seen.
type page struct {
	out      io.Writer
	text     bytes.Buffer
	terminal bool
	coloured bool
}

func newPage(out io.Writer) *page {
	file, isFile := out.(*os.File)
	terminal := isFile && term.IsTerminal(int(file.Fd()))
	return &page{out: out, terminal: terminal, coloured: terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// line adds text as it is. Whatever a user wrote in it must be escaped.
func (p *page) line(text string) { p.text.WriteString(text + "\n") }

func (p *page) flush() error {
	_, err := p.text.WriteTo(p.out)
	return err
}

func (p *page) paint(c colour, text string) string {
	if !p.coloured || c == plain || text == "" {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// shownProblems is how many problems are printed before the rest are only counted.
const shownProblems = 20

func (p *page) problems(problems []config.Problem) {
	for _, problem := range problems[:min(len(problems), shownProblems)] {
		p.problem(problem)
	}
	if rest := len(problems) - shownProblems; rest > 0 {
		p.line("and " + count(rest, "more problem"))
	}
}

func (p *page) problem(problem config.Problem) {
	place, tone := "", red
	if problem.Source.Kind != config.KindDefault {
		place = p.paint(bold, problem.Source.String()) + ": "
	}
	if problem.Severity == config.SeverityWarning {
		tone = yellow
	}
	p.line(place + p.paint(tone, escape(string(problem.Severity))) + ": " + escape(problem.Message))
}

// warn prints problems on the command's standard error.
func warn(cmd *cobra.Command, problems []config.Problem) {
	p := newPage(cmd.ErrOrStderr())
	p.problems(problems)
	_ = p.flush() // there is nowhere else to say it
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// escape spells control characters and invalid bytes as Go does, and leaves the rest.
func escape(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if strconv.IsPrint(r) && (r != utf8.RuneError || size > 1) {
			out.WriteString(text[:size])
		} else {
			out.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		}
		text = text[size:]
	}
	return out.String()
}

// escapeLines is escape for a message that is laid out with line breaks and tabs.
func escapeLines(text string) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i, line := range lines {
		lines[i] = escape(strings.ReplaceAll(line, "\t", "  "))
	}
	return strings.Join(lines, "\n")
}

// printJSON prints value with the given indent, or on one line if that is "".
func printJSON(out io.Writer, value any, indent string) error {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// JSON lets DEL and the C1 controls through, and terminals obey them.
	var text bytes.Buffer
	for _, r := range encoded.String() {
		if r == '\n' || strconv.IsPrint(r) {
			text.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&text, `\u%04x`, unit)
		}
	}
	_, err := text.WriteTo(out)
	return err
}

// printList prints items as a JSON list, even if there are none.
func printList[T any](out io.Writer, items []T) error {
	return printJSON(out, append([]T{}, items...), "  ")
}

// readable spells one of a parameter's values for people: sizes have units, and blanks show.
func readable(info config.Info, value string) string {
	if n, err := strconv.ParseInt(value, 10, 64); err == nil && info.Type == "size" {
		return config.Size(n).String()
	}
	if value == "" || value != strings.TrimSpace(value) {
		return strconv.Quote(value)
	}
	return escape(value)
}
