// Package screen prints the commands' text, so that what users wrote cannot steer a terminal.
package screen

import (
	"bytes"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/mca/mca/config"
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
			text = Escape(text)
			break
		}
		p.text.WriteString(Escape(text[:end]) + text[end:end+1])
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

// shownProblems is how many problems are printed before the rest are only counted.
const shownProblems = 20

// Problems adds the first few problems, and counts the rest.
func (p *Page) Problems(problems []config.Problem) {
	for _, problem := range problems[:min(len(problems), shownProblems)] {
		p.Problem(problem)
	}
	if rest := len(problems) - shownProblems; rest > 0 {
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
	p.Line(place + p.Paint(tone, Escape(string(problem.Severity))) + ": " + Escape(problem.Message))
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

// Escape spells control characters and invalid bytes as Go does, and leaves the rest.
func Escape(text string) string {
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
