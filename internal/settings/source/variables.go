package source

import (
	"maps"
	"slices"
	"strings"

	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
)

// Env is the variables of environ whose names start with prefix, in any letter case.
func Env(prefix string, environ []string) Source {
	variables := Variables(environ)
	s := constant(func(schema *param.Schema) *Layer {
		l := &Layer{Shared: strings.EqualFold(prefix, param.SharedPrefix)}
		given := l.takeVariables(schema, prefix, variables, func(variable string) problem.Origin {
			return problem.Origin{Kind: problem.KindEnvironment, Name: variable}
		})
		given.loadInto(l, schema, problem.Origin{Kind: problem.KindEnvironment})
		return l
	})
	s.envPrefix = &prefix
	return s
}

// takeVariables makes the layer one of variables, and returns those that start with prefix.
func (l *Layer) takeVariables(schema *param.Schema, prefix string, variables map[string]string, originOf func(string) problem.Origin) entryList {
	l.Environ, l.Prefix = variables, prefix
	var given entryList
	for _, variable := range slices.Sorted(maps.Keys(variables)) {
		if len(variable) <= len(prefix) || !strings.EqualFold(variable[:len(prefix)], prefix) {
			continue
		}
		e := Entry{Name: variable[len(prefix):], Raw: variables[variable], Origin: originOf(variable), Variable: variable, Fault: l.EnvironFaults[variable]}
		// Without a prefix, most variables are not meant for this program.
		e.Incidental = prefix == "" || strings.EqualFold(e.Name, param.FileListName)
		given = append(given, e)
	}
	return l.withoutServiceLinks(schema, given)
}

// Variables keeps the last value of each variable of environ, as os/exec does.
func Variables(environ []string) map[string]string {
	variables := make(map[string]string, len(environ))
	for _, pair := range environ {
		name, text, _ := strings.Cut(pair, "=")
		variables[name] = withoutReturn(text)
	}
	return variables
}

// withoutReturn drops the carriage return that a shell leaves on the last word of each line of a
// script with CRLF line ends.
func withoutReturn(text string) string { return strings.TrimSuffix(text, "\r") }

// Values is literal settings, spelled as in a variable.
func Values(values map[string]string) Source {
	origin := problem.Origin{Kind: problem.KindSet}
	var given entryList
	for _, name := range slices.Sorted(maps.Keys(values)) {
		given = append(given, Entry{Name: name, Raw: values[name], Origin: origin})
	}
	return constant(func(schema *param.Schema) *Layer {
		l := &Layer{}
		given.loadInto(l, schema, origin)
		return l
	})
}
