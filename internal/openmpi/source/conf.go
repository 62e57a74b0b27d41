package source

import (
	"errors"
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/settings/conflex"
	"github.com/mca/mca/internal/settings/limit"
	"github.com/mca/mca/internal/settings/problem"
)

// maxBadLines is where a file is taken for something other than a parameter file.
const maxBadLines = 1000

// A confParser reads a file in Open MPI's syntax twice: as its writer meant it (package conflex),
// and as Open MPI does (scan.go). It reports where the two readings differ.
type confParser struct {
	catalog  *params.Catalog
	entries  []*Entry
	problems []config.Problem
}

// A confLine is both readings of one line.
type confLine struct {
	at         config.Origin
	text       string
	meant      []conflex.Token // its settings
	bad        conflex.Token   // has an Err if the line cannot be read to its end
	scanned    []scannedSetting
	parseError bool // Open MPI prints one
	noLineEnd  bool
}

// parse takes a file's bytes and its decoded text. After an error, the file is refused whole.
func (p *confParser) parse(at config.Origin, data string, text []byte) error {
	tokens, err := lexSettings(text)
	if err != nil {
		return err
	}
	if !strings.HasSuffix(data, string(text)) {
		p.fail("", at, "the file is in UTF-16, of which Open MPI reads nothing; save it as UTF-8")
		for _, token := range tokens {
			at.Line = token.Line
			if token.Err == nil {
				p.addDropped(token, at, Line)
			}
		}
		return nil
	}
	scan := scanFile(data)
	if len(scan.settings) > limit.Settings {
		return limit.ErrSettings
	}
	if slices.ContainsFunc(scan.settings, func(s scannedSetting) bool { return len(s.raw) > limit.ValueBytes }) {
		return limit.ErrValue
	}
	warned := map[string]bool{}
	for written := range strings.Lines(data) {
		at.Line++
		line := confLine{at: at, text: strings.TrimRight(written, "\r\n"), noLineEnd: !strings.HasSuffix(written, "\n")}
		line.meant = TakeWhile(&tokens, func(t conflex.Token) bool { return t.Line == at.Line })
		if n := len(line.meant); n > 0 && line.meant[n-1].Err != nil {
			line.meant, line.bad = line.meant[:n-1], line.meant[n-1]
		}
		line.scanned = TakeWhile(&scan.settings, func(s scannedSetting) bool { return s.line == at.Line })
		_, line.parseError = slices.BinarySearch(scan.errorLines, at.Line)
		before := len(p.problems)
		p.addLine(line)
		// A parse error that changes no value gets one warning for each cause.
		if line.parseError && len(p.problems) == before && !warned[line.errorCause()] {
			warned[line.errorCause()] = true
			p.problems = append(p.problems, problem.New(config.SeverityWarning, "", at, "every process prints a parse error for "+line.errorCause()))
		}
	}
	return nil
}

func lexSettings(text []byte) ([]conflex.Token, error) {
	var tokens []conflex.Token
	bad := 0
	for token := range conflex.Lex(text) {
		if token.Err != nil {
			bad++
		}
		switch {
		case errors.Is(token.Err, limit.ErrSettings) || errors.Is(token.Err, limit.ErrValue):
			return nil, token.Err
		case bad > maxBadLines:
			return nil, errors.New("more than 1,000 lines are no settings, so this is no parameter file")
		case token.Kind != conflex.Comment && token.Kind != conflex.Export:
			tokens = append(tokens, token)
		}
	}
	return tokens, nil
}

// TakeWhile removes the leading items of a queue for which take holds, and returns them.
func TakeWhile[T any](queue *[]T, take func(T) bool) []T {
	n := 0
	for n < len(*queue) && take((*queue)[n]) {
		n++
	}
	taken := (*queue)[:n]
	*queue = (*queue)[n:]
	return taken
}

func (p *confParser) fail(key string, at config.Origin, message string) {
	p.problems = append(p.problems, problem.New(config.SeverityError, key, at, message))
}

func (p *confParser) addDropped(token conflex.Token, at config.Origin, syntax Syntax) *Entry {
	e := newEntry(p.catalog, token.Name, token.Value, at, syntax)
	e.Dropped = true
	p.entries = append(p.entries, e)
	return e
}

// addLine pairs the settings that Open MPI finds in a line with those that were meant.
func (p *confParser) addLine(line confLine) {
	meant := line.meant
	for _, s := range line.scanned {
		e := newEntry(p.catalog, s.key, s.raw, line.at, s.syntax)
		e.Intended = strings.TrimRight(s.raw, params.Blanks)
		switch i := slices.IndexFunc(meant, func(t conflex.Token) bool { return t.Name == s.key }); {
		case i >= 0:
			p.addInsideQuotes(meant[:i], line.at)
			e.Intended, meant = meant[i].Value, meant[i+1:]
		case line.bad.Name == s.key:
			e.Ambiguous = true
		default:
			meant = nil
			p.fail(e.Key, e.Origin, line.explainUnintended(e))
		}
		p.entries = append(p.entries, e)
	}
	p.addInsideQuotes(meant, line.at)
	// Open MPI reads some forms of -x that conflex does not, and they set no parameter.
	export := !line.parseError && strings.HasPrefix(strings.TrimLeft(line.text, lineBlanks+"-"), "x")
	if line.bad.Err != nil && !export && len(line.scanned) <= len(line.meant) {
		p.reportUnreadable(line)
	}
}

// addInsideQuotes adds the settings that Open MPI takes for a part of a quoted value.
func (p *confParser) addInsideQuotes(tokens []conflex.Token, at config.Origin) {
	for _, token := range tokens {
		e := p.addDropped(token, at, Option)
		p.fail(e.Key, at, "Open MPI never sees "+e.String()+", since a quoted value runs to the last quote of its line; write "+
			e.Spell(e.Key, e.Raw)+" on a line of its own")
	}
}

func (p *confParser) reportUnreadable(line confLine) {
	outcome := "Open MPI prints a parse error and sets nothing: "
	switch {
	case errors.Is(line.bad.Err, conflex.ErrOpenBlock):
		outcome = "Open MPI ignores the rest of the file: "
	case len(line.scanned) > 0:
		outcome = "Open MPI cannot read the line to its end: "
	case !line.parseError:
		outcome = "Open MPI sets nothing here: "
	}
	guess := guessSetting(line.text)
	if len(line.meant) > 0 || guess.Err != nil || guess.Value == "" || p.catalog.Find(guess.Name) == nil {
		p.fail(line.bad.Name, line.at, outcome+line.bad.Err.Error())
		return
	}
	e := p.addDropped(guess, line.at, Line)
	p.fail(e.Key, line.at, outcome+"write "+e.Spell(e.Key, e.Raw))
}

// guessSetting returns the setting that a line in some other syntax, such as a shell's, may stand for.
func guessSetting(text string) conflex.Token {
	for _, prefix := range []string{"\ufeff", "export ", "setenv ", "--mca ", "-mca ", Prefix} {
		text = strings.TrimPrefix(strings.TrimSpace(text), prefix)
	}
	key, value := conflex.CutName(strings.TrimSpace(text))
	value = strings.TrimSpace(value)
	if strings.HasPrefix(value, "=") || strings.HasPrefix(value, ":") {
		value = value[1:]
	}
	for token := range conflex.Lex([]byte(key + "=" + value)) {
		return token
	}
	return conflex.Token{}
}

// explainUnintended explains a setting that Open MPI finds where none was meant.
func (line confLine) explainUnintended(e *Entry) string {
	applies := "Open MPI prints a parse error and then applies " + e.String()
	switch {
	case line.bad.Err != nil && line.parseError:
		return applies + ": " + line.bad.Err.Error()
	case line.bad.Err != nil:
		return "Open MPI applies " + e.String() + ": " + line.bad.Err.Error()
	case line.noLineEnd && line.parseError:
		return applies + ", since a comment needs a line end; add one at the end of the file"
	}
	return "Open MPI applies " + e.String() + " from inside a quoted value; give each --mca a line of its own, with a blank after a closing quote"
}

// errorCause names what makes Open MPI print a parse error for a line that it reads correctly.
func (line confLine) errorCause() string {
	switch {
	case strings.HasPrefix(line.text, "\ufeff"):
		return "the byte order mark; save the file as UTF-8 without one"
	case line.noLineEnd:
		return "a last line without a line end; add one"
	case !strings.ContainsAny(line.text, `"'`):
		return "the carriage return; save the file with LF line ends, not CRLF"
	}
	return "this line; put a blank after a closing quote"
}
