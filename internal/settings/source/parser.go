package source

import (
	"bytes"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/knadh/koanf/v2"

	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/conflex"
	"github.com/mca/mca/internal/settings/limit"
	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/scalar"
	"github.com/mca/mca/internal/settings/tomlfile"
)

// checkedParser holds a program's koanf parser to our limits and keeps the spellings that it loses.
// Its errors are marked, so that a provider's wrong answer can be told from its giving none.
type checkedParser struct{ koanf.Parser }

func (p checkedParser) Unmarshal(data []byte) (map[string]any, error) {
	if err := limit.CheckText(data); err != nil {
		return nil, syntaxError{err}
	}
	tree, err := p.Parser.Unmarshal(data)
	if err != nil {
		return nil, syntaxError{err}
	}
	scalar.KeepSpellings(tree, data)
	return tree, nil
}

// confParser reads Open MPI's syntax. It keeps each setting's line, and reports every bad line to the layer.
type confParser struct {
	layer *Layer
	file  problem.Origin
}

func (confParser) Marshal(map[string]any) ([]byte, error) { return nil, errors.ErrUnsupported }

func (p confParser) Unmarshal(text []byte) (map[string]any, error) {
	// A file of junk would otherwise cost memory for each of its lines.
	const mostErrors = 1000
	given := make(entryList, 0, min(bytes.Count(text, []byte("\n"))+1, limit.Settings))
	at := p.file
	for token := range conflex.Lex(text) {
		at.Line = token.Line
		switch token.Kind {
		case conflex.Setting, conflex.Option:
			given = append(given, Entry{Name: token.Name, Raw: token.Value, Origin: at})
		case conflex.Invalid:
			p.layer.fail(at, token.Err.Error())
			if errors.Is(token.Err, limit.ErrSettings) {
				given = nil
			}
		default:
		}
		if len(p.layer.Problems) >= mostErrors {
			p.layer.fail(at, "too many errors: the rest of the file was not read")
			break
		}
	}
	return given.Read()
}

// failParse reports a parser's error, at its line if it gives one.
func (l *Layer) failParse(schema *param.Schema, at problem.Origin, err error) {
	if crash, ok := errors.AsType[panicError](err); ok {
		l.fail(at, "panic while reading it: "+schema.ShowPanic(crash.cause))
		return
	}
	if syntax, ok := errors.AsType[*tomlfile.Error](err); ok {
		message := syntax.Message
		if d := schema.Find(strings.Join(syntax.Clash, "_")); d != nil && d.IsFilter() {
			message += syntax.ListHint()
		}
		at.Line = syntax.Line
		l.fail(at, message)
		return
	}
	message := printable.Excerpt(err.Error())
	if match := regexp.MustCompile(`\bline (\d+)`).FindStringSubmatch(message); match != nil {
		at.Line, _ = strconv.Atoi(match[1]) // a number too large for an int is no line
	}
	pastLimit := errors.Is(err, limit.ErrDepth) || errors.Is(err, limit.ErrSettings) || errors.Is(err, limit.ErrFile)
	if schema.HasSecret && !pastLimit {
		message = "its syntax is wrong (the parser's words are withheld, since they may quote a secret)"
	}
	l.fail(at, message)
}
