package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli/internal/backend"
	"github.com/mca/mca/internal/printable"
)

// openMPITypes maps our types to those of ompi_info. All others are strings there.
var openMPITypes = map[string]string{
	"bool": "bool", "auto-bool": "int", "int": "int", "unsigned": "unsigned_long", "float": "double",
	"size": "size_t", "enum": "int", "flags": "int", "verbosity": "int",
}

// parsable prints settings as ompi_info --parsable does, after the versions of their components.
func (p *page) parsable(settings []config.Setting, all backend.Values, components []framework.Info) {
	owners := make([]framework.Info, len(settings))
	versioned := map[[2]string]bool{}
	for i, s := range settings {
		owner := ownerOf(s.Name, components)
		if key := [2]string{owner.Framework, owner.Component}; owner.Version != "" && !versioned[key] {
			versioned[key] = true
			p.Line(printable.Escape(fmt.Sprintf(`mca:%s:%s:version:"component:%s"`, owner.Framework, owner.Component, owner.Version)))
		}
		owners[i] = owner
	}
	for i, s := range settings {
		p.parsableSetting(s, owners[i], ruledOut(owners[i], all))
	}
}

func (p *page) parsableSetting(s config.Setting, owner framework.Info, disabled bool) {
	field := func(name, text string) {
		p.Line(printable.Escape(fmt.Sprintf("mca:%s:%s:param:%s:%s:%s", owner.Framework, cmp.Or(owner.Component, "base"), s.Name, name, text)))
	}
	value, status := s.Value, "writeable"
	if strings.Contains(value, ":") {
		value = `"` + value + `"`
	}
	if s.ReadOnly {
		status = "read-only"
	}
	field("value", value)
	field("source", parsableSource(s.Source))
	field("status", status)
	field("level", strconv.Itoa(s.Level))
	if s.Help != "" {
		field("help", s.Help)
	}
	numbered := false
	for _, choice := range s.Choices {
		if choice.Number != "" {
			numbered = true
			field("enumerator:value", choice.Number+":"+choice.Name)
		}
	}
	field("deprecated", "no")
	if s.Type == "enum" && !numbered {
		field("type", "string")
	} else {
		field("type", cmp.Or(openMPITypes[s.Type], "string"))
	}
	for _, synonym := range slices.Concat(s.Synonyms, s.Deprecated) {
		field("synonym:name", synonym)
	}
	field("disabled", strconv.FormatBool(disabled))
}

func parsableSource(source config.Origin) string {
	switch source.Kind {
	case config.KindFile, config.KindOverride, config.KindProvider:
		return "file (" + source.String() + ")"
	case config.KindFlag:
		return "command line"
	}
	return string(source.Kind)
}

// ownerOf returns the component that a parameter is filed under. For one that has none it names
// only the framework, or else the name's first word, as Open MPI does for its groups.
func ownerOf(name string, components []framework.Info) framework.Info {
	var owner framework.Info
	owner.Framework, _, _ = strings.Cut(name, "_")
	longest := 0
	for _, c := range components {
		if prefix := c.Framework + "_" + c.Component + "_"; strings.HasPrefix(name, prefix) && len(prefix) > longest {
			owner, longest = c, len(prefix)
		} else if prefix := c.Framework + "_"; strings.HasPrefix(name+"_", prefix) && len(prefix) > longest {
			owner, longest = framework.Info{Framework: c.Framework}, len(prefix)
		}
	}
	return owner
}

func ruledOut(component framework.Info, all backend.Values) bool {
	if component.Component == "" {
		return false
	}
	list, err := all.Lookup(component.Framework)
	if err != nil || list.Value == "" {
		return false
	}
	names, exclude := strings.CutPrefix(list.Value, "^")
	return !config.Filter{Names: strings.Split(names, ","), Exclude: exclude}.Allows(component.Component)
}
