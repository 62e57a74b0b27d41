package source

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/joho/godotenv"

	"github.com/mca/mca/internal/settings/limit"
	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/watch"
)

// DotEnv is a file of variables, of which those that start with prefix are settings.
func DotEnv(prefix, path string) Source {
	s := File(path, watch.GuardNothing)
	s.dotEnvPrefix, s.shared = &prefix, strings.EqualFold(prefix, param.SharedPrefix)
	return s
}

// dotEnvParser is a koanf parser that also gives the layer its variables.
type dotEnvParser struct {
	layer  *Layer
	schema *param.Schema
	prefix string
	file   problem.Origin
}

func (dotEnvParser) Marshal(map[string]any) ([]byte, error) { return nil, errors.ErrUnsupported }

// godotenv finds the names and the values. Its own escapes and expansion change values in silence: it
// drops a variable that is not set, and reads \t as t. So it gets control characters in place of
// backslashes and dollar signs, and those are dealt with afterwards.
var (
	hideEscapes = strings.NewReplacer(`\\`, "\x01\x01", `\"`, "\x01\x02", `\`, "\x01", "$", "\x03")
	showEscapes = strings.NewReplacer("\x01", `\`, "\x02", `"`, "\x03", "$")

	assignment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*(?:export\s+)?([\w.]+)\s*[=:](\s*)(.?)`) })
	// $name in lower case is left alone, as godotenv does, since it is more often part of a password.
	escapeOrReference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\\.|\$\{[^}]*\}?|\$[A-Z_][A-Z0-9_]*\b`) })
)

// An assignmentLine is where a variable is set, and how its value starts.
type assignmentLine struct {
	number    int
	quote     string
	isComment bool
}

func (p dotEnvParser) Unmarshal(text []byte) (map[string]any, error) {
	if bytes.Count(text, []byte("\n")) > 4*limit.Settings {
		return nil, limit.ErrSettings
	}
	lines, doubtful := findAssignments(text)
	variables, err := godotenv.Unmarshal(hideEscapes.Replace(string(text)))
	if _, nameless := variables[""]; err != nil || nameless || bytes.ContainsAny(text, "\x01\x02\x03") {
		// The parser's own words quote the rest of the file, with any secret in it.
		p.file.Line = doubtful
		p.layer.fail(p.file, "is not a valid .env file; want NAME=value on each line, and every quote closed")
		return nil, nil
	}
	values, faults := map[string]string{}, map[string]*Fault{}
	lookUp := func(name string) (string, bool) {
		if value, isEarlier := values[name]; isEarlier {
			return value, faults[name] == nil
		}
		return os.LookupEnv(name)
	}
	byLine := func(a, b string) int { return cmp.Compare(lines[a].number, lines[b].number) }
	for _, name := range slices.SortedFunc(maps.Keys(variables), byLine) {
		values[name], faults[name] = lines[name].finish(showEscapes.Replace(variables[name]), lookUp)
	}
	p.layer.EnvironFaults = faults
	return p.layer.takeVariables(p.schema, p.prefix, values, func(variable string) problem.Origin {
		return problem.Origin{Kind: p.file.Kind, Name: p.file.Name, Line: lines[variable].number}
	}).Read()
}

// findAssignments also returns the first line that is neither one nor a comment, or 0.
func findAssignments(text []byte) (lines map[string]assignmentLine, doubtful int) {
	lines, number := map[string]assignmentLine{}, 0
	for line := range strings.Lines(string(text)) {
		number++
		if match := assignment().FindStringSubmatch(line); match != nil {
			lines[match[1]] = assignmentLine{number, match[3], match[2] != "" && match[3] == "#"}
		} else if rest := strings.TrimSpace(line); doubtful == 0 && rest != "" && rest[0] != '#' {
			doubtful = number
		}
	}
	return lines, doubtful
}

var doubleQuotedEscapes = map[string]string{`\n`: "\n", `\r`: "\r", `\t`: "\t", `\"`: `"`, `\\`: `\`}

// finish replaces the escapes and the variables in a value.
func (line assignmentLine) finish(value string, lookUp func(string) (string, bool)) (string, *Fault) {
	switch {
	case line.isComment:
		return "", nil
	case line.quote == "'":
		return value, nil
	}
	x := expansion{lookUp: lookUp, escape: "put the value in single quotes"}
	value = escapeOrReference().ReplaceAllStringFunc(value, func(match string) string {
		switch {
		case match == `\$`:
			return "$"
		case match[0] == '$':
			return x.expand(match)
		case line.quote == `"`:
			return cmp.Or(doubleQuotedEscapes[match], match)
		}
		return match
	})
	return value, x.fault
}
