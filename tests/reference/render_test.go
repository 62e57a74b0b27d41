package reference

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

const introduction = `<!-- Generated from the declarations by: go test ./tests/reference -update -->
# Parameters

These are the parameters of the built-in components. [Settings](settings.md) says how to set one and
how values are spelled. ` + "`mca explain NAME`" + ` shows the value in effect, and why.

| Change | An edit while the program runs |
|---|---|
| live | applies in place |
| reopen | applies by selecting or opening components again |
| restart | is checked, and shows as pending until the program restarts |
`

const heading = "\n| Name | Type | Default | Limits | Change | Meaning |\n|---|---|---|---|---|---|\n"

// A page is the reference being written. Each parameter is taken from left once it has its place.
type page struct {
	strings.Builder
	t    *testing.T
	left map[string]config.Info
}

func render(t *testing.T, components []*framework.Component) string {
	all := declared(t, components)
	p := &page{t: t, left: maps.Clone(all)}
	byFramework := map[string][]*framework.Component{}
	for _, c := range components {
		byFramework[c.Info().Framework] = append(byFramework[c.Info().Framework], c)
	}
	p.WriteString(introduction)
	p.common()
	for _, name := range slices.Sorted(maps.Keys(byFramework)) {
		// Loading a framework with and without its needs tells which parameters are its own.
		var needs []*framework.Component
		for _, need := range needsOf(name, byFramework) {
			needs = append(needs, byFramework[need]...)
		}
		own := declared(t, slices.Concat(needs, byFramework[name]))
		for needed := range declared(t, needs) {
			delete(own, needed)
		}
		// A needed framework without a built-in component is declared only through this one.
		for _, need := range needsOf(name, byFramework) {
			if _, unplaced := p.left[need]; unplaced && byFramework[need] == nil {
				p.framework(need, nil, nil, nil)
			}
		}
		p.framework(name, byFramework[name], needs, slices.Sorted(maps.Keys(own)))
	}
	if len(p.left) > 0 {
		t.Fatalf("the page has no place for %v", slices.Sorted(maps.Keys(p.left)))
	}
	return p.String()
}

// load reads no source, so nothing of the machine counts.
func load(t *testing.T, components []*framework.Component) config.Report {
	report, err := framework.Load(t.Context(), framework.Options{Sources: []config.Source{{}}}, components...)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func declared(t *testing.T, components []*framework.Component) map[string]config.Info {
	infos := map[string]config.Info{}
	for _, setting := range load(t, components).Snapshot.Settings() {
		infos[setting.Name] = setting.Info
	}
	return infos
}

func needsOf(name string, byFramework map[string][]*framework.Component) (needs []string) {
	for _, c := range byFramework[name] {
		for _, need := range slices.Concat(c.Info().Needs, c.Info().Uses) {
			needs = append(append(needs, need), needsOf(need, byFramework)...)
		}
	}
	return needs
}

func (p *page) take(name string) config.Info {
	info, ok := p.left[name]
	if !ok {
		p.t.Fatalf("%s is not declared", name)
	}
	delete(p.left, name)
	return info
}

// common describes what every framework and component has, from a declaration that has nothing else.
func (p *page) common() {
	p.WriteString("\n## Every framework and component\n\n`FW` stands for a framework's name, and `COMP` for a component's.\n" + heading)
	bare := declared(p.t, []*framework.Component{framework.NewOne[int]("zfw", "").Component("zcomp", 0, neverOpened)})
	for _, name := range slices.Sorted(maps.Keys(bare)) {
		info := bare[name]
		switch name {
		case "zfw":
			info.Applies, info.Help = "see below", "components to choose from: a,b for only these, ^a,b for all but these"
		case "zfw_zcomp_priority":
			info.Applies, info.Default = "see below", "see below"
		case "zfw_base_verbose", "zfw_zcomp_verbose":
		default:
			info = p.take(name)
		}
		p.WriteString(strings.NewReplacer("zfw", "FW", "zcomp", "COMP", "`see below`", "see below").Replace(row(info)))
	}
	p.WriteString("\n[Selection](components.md#selection) has the other spellings of a framework's list.\n")
}

func (p *page) framework(name string, components, needs []*framework.Component, params []string) {
	list := p.take(name)
	p.take(name + "_base_verbose")
	_, purpose, _ := strings.Cut(list.Help, ": ")
	fmt.Fprintf(p, "\n## %s\n\nPurpose: %s.%s Change of the list `%s`: %s.\n", name, text(purpose), otherNames(list), name, list.Applies)
	if components == nil {
		p.WriteString("No component is built in.\n")
		return
	}
	p.WriteString("\n| Component | Priority | Change of priority | Needs |\n|---|---|---|---|\n")
	for _, c := range components {
		info := c.Info()
		priority := p.take(name + "_" + info.Component + "_priority")
		p.take(name + "_" + info.Component + "_verbose")
		rank := strconv.Itoa(info.Priority) // as declared, since the parameter's default may come from the machine
		// Alone in its framework, a component that waits to be asked for leaves no candidate.
		if load(p.t, append(slices.Clip(needs), c)).Err() != nil {
			rank += ", only if the list includes it"
		}
		fmt.Fprintf(p, "| %s | %s | %s | %s |\n",
			code(" or ", append([]string{info.Component}, info.Aliases...)...), rank, priority.Applies, code(", ", info.Needs...))
	}
	rows := ""
	for _, param := range params {
		if _, unplaced := p.left[param]; unplaced {
			rows += row(p.take(param))
		}
	}
	if rows != "" {
		p.WriteString(heading + rows)
	}
}

func row(info config.Info) string {
	return fmt.Sprintf("| `%s` | %s | %s | %s | %s | %s.%s |\n",
		info.Name, info.Type, value(info, info.Default), limits(info), info.Applies, text(info.Help), otherNames(info))
}

func value(info config.Info, spelled string) string {
	if spelled == "" {
		return "empty"
	}
	if bytes, err := strconv.ParseInt(spelled, 10, 64); err == nil && info.Type == "size" {
		spelled = config.Size(bytes).String()
	}
	return code("", spelled)
}

func limits(info config.Info) string {
	switch {
	case info.Type == "enum" || info.Type == "flags" || info.Type == "verbosity":
		return text(info.Accepts)
	case info.Min != "" && info.Max != "":
		return value(info, info.Min) + " to " + value(info, info.Max)
	case info.Min != "":
		return "from " + value(info, info.Min)
	case info.Max != "":
		return "up to " + value(info, info.Max)
	}
	return ""
}

func otherNames(info config.Info) (sentences string) {
	add := func(label string, names []string) {
		if len(names) > 0 {
			sentences += fmt.Sprintf(" %s: %s.", label, code(", ", names...))
		}
	}
	add("Synonym", info.Synonyms)
	add("Deprecated name", info.Deprecated)
	add("Variable of last resort", info.Variables)
	return sentences
}

func code(separator string, words ...string) string {
	if len(words) == 0 {
		return ""
	}
	return "`" + strings.ReplaceAll(strings.Join(words, "`"+separator+"`"), "|", `\|`) + "`"
}

// text keeps words from being read as Markdown.
var text = strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`, "`", "\\`", "[", `\[`, `\`, `\\`, "\n", " ").Replace

func neverOpened(context.Context, *framework.Host) (int, error) { return 0, framework.ErrUnavailable }
