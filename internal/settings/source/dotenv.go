package source

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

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

// unsetMark surrounds the name of a variable that is used and not set, for which godotenv would give nothing.
const unsetMark = "\x00"

func (p dotEnvParser) Unmarshal(text []byte) (map[string]any, error) {
	if bytes.Count(text, []byte("\n")) > 4*limit.Settings || bytes.Count(text, []byte("$")) > limit.Settings {
		return nil, limit.ErrSettings
	}
	assignment := regexp.MustCompile(`^\s*(?:export\s+)?([\w.]+)\s*[=:]`)
	lines, number, doubtful := map[string]int{}, 0, 0
	for line := range bytes.Lines(text) {
		number++
		if match := assignment.FindSubmatch(line); match != nil {
			lines[string(match[1])] = number
		} else if rest := bytes.TrimSpace(line); doubtful == 0 && len(rest) > 0 && rest[0] != '#' {
			doubtful = number
		}
	}
	variables, err := godotenv.UnmarshalBytes(append(referencedVariables(text), text...))
	if _, nameless := variables[""]; err != nil || nameless {
		// The parser's own words quote the rest of the file, with any secret in it.
		p.file.Line = doubtful
		p.layer.fail(p.file, "is not a valid .env file; want NAME=value on each line, and every quote closed")
		return nil, nil
	}
	for name := range variables {
		if lines[name] == 0 {
			delete(variables, name)
		}
	}
	given := p.layer.takeVariables(p.schema, p.prefix, variables, func(variable string) problem.Origin {
		return problem.Origin{Kind: p.file.Kind, Name: p.file.Name, Line: lines[variable]}
	})
	for i := range given {
		if parts := strings.Split(given[i].Raw.(string), unsetMark); len(parts) > 2 {
			given[i].Fault = unsetVariable(parts[1], bytes.Contains(text, []byte("${"+parts[1]+"}")), "or put the value in single quotes")
		}
	}
	return given.Read()
}

// referencedVariables returns lines that define each variable that the text uses, as the process has
// it. The file's own lines come later and win.
func referencedVariables(text []byte) []byte {
	var lines []byte
	for _, match := range regexp.MustCompile(`\$\{?([A-Z0-9_]+)`).FindAllSubmatch(text, -1) {
		name := string(match[1])
		value, isSet := os.LookupEnv(name)
		// Such a value cannot stand between single quotes.
		if !isSet || strings.Contains(value, "'") || strings.HasSuffix(value, `\`) {
			value = unsetMark + name + unsetMark
		}
		lines = fmt.Appendf(lines, "%s='%s'\n", name, value)
	}
	return lines
}
