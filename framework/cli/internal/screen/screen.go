// Package screen prints the commands' text, so that what users wrote cannot steer a terminal.
package screen

import (
	"bytes"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/problem"
)

// A Colour is an ANSI graphic rendition.
type Colour string

// The colours in use.
const (
	Plain  Colour = ""
	Bold   Colour = "1"
	Faint  Colour = "2"
	Red    Colour = "31"
	Green  Colour = "32"
	Yellow Colour = "33"
)

// A Page collects output, so that it is written at once and its error is seen.
type Page struct {
	out  io.Writer
	text bytes.Buffer
	// Terminal says that a person is looking.
	Terminal bool
	coloured bool
}

// NewPage returns an empty page for out.
func NewPage(out io.Writer) *Page {
	file, isFile := out.(*os.File)
	terminal := isFile && term.IsTerminal(int(file.Fd()))
	return &Page{out: out, Terminal: terminal, coloured: terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// Line adds text as it is. Whatever a user wrote in it must be escaped.
func (p *Page) Line(text string) { p.text.WriteString(text + "\n") }

// Verbatim adds text that a program is meant to read. Only for a terminal is it escaped, but for
// its line ends and tabs.
func (p *Page) Verbatim(text string) {
	for p.Terminal {
		end := strings.IndexAny(text, "\n\t")
		if end < 0 {
			text = printable.Escape(text)
			break
		}
		p.text.WriteString(printable.Escape(text[:end]) + text[end:end+1])
		text = text[end+1:]
	}
	p.text.WriteString(text)
}

// Flush writes the page.
func (p *Page) Flush() error {
	_, err := p.text.WriteTo(p.out)
	return err
}

// Paint colours text, if the page is for a terminal that wants that.
func (p *Page) Paint(c Colour, text string) string {
	if !p.coloured || c == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// Problems adds the first few problems, and counts the rest.
func (p *Page) Problems(problems []config.Problem) {
	for _, shown := range problems[:min(len(problems), problem.Shown)] {
		p.Problem(shown)
	}
	if rest := len(problems) - problem.Shown; rest > 0 {
		p.Line("and " + Count(rest, "more problem"))
	}
}

// Problem adds one as file:line: severity: message.
func (p *Page) Problem(problem config.Problem) {
	place, tone := "", Red
	if problem.Source.Kind != config.KindDefault {
		place = p.Paint(Bold, problem.Source.String()) + ": "
	}
	if problem.Severity == config.SeverityWarning {
		tone = Yellow
	}
	p.Line(place + p.Paint(tone, printable.Escape(string(problem.Severity))) + ": " + printable.Escape(problem.Message))
}

// Warn prints problems on the command's standard error.
func Warn(cmd *cobra.Command, problems []config.Problem) {
	p := NewPage(cmd.ErrOrStderr())
	p.Problems(problems)
	_ = p.Flush() // there is nowhere else to say it
}

// Examples lays out command lines for a help text, each after the program's name.
func Examples(root *cobra.Command, lines ...string) string {
	prompt := "  " + root.CommandPath() + " "
	return prompt + strings.Join(lines, "\n"+prompt)
}

// Count puts a number before a noun.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Escaping returns a writer for a log, each of whose writes is one line.
func Escaping(out io.Writer) io.Writer { return escapingWriter{out} }

type escapingWriter struct{ out io.Writer }

func (w escapingWriter) Write(line []byte) (int, error) {
	_, err := io.WriteString(w.out, printable.Escape(strings.TrimSuffix(string(line), "\n"))+"\n")
	return len(line), err
}
