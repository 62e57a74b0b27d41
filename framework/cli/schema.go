package cli

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

func (c *Commands) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print a JSON Schema of the settings file, for editors",
		Long: "Print a JSON Schema (draft 7) with which an editor completes and checks the TOML file.\n" +
			"It knows each name in every spelling, and lets other programs' settings pass.",
		Example: c.examples("schema > settings.schema.json"),
		Args:    cobra.NoArgs,
		RunE: reporting(func(cmd *cobra.Command, _ []string) error {
			d, err := c.declared(cmd)
			if err != nil {
				return err
			}
			root := d.schema()
			root.Title = "Settings for " + c.parent.Root().CommandPath()
			return printJSON(cmd.OutOrStdout(), root, "  ")
		}),
	}
}

// A rule is a JSON Schema, of draft 7 because more editors know that than any later one.
type rule struct {
	Dialect     string `json:"$schema,omitempty"`
	Ref         string `json:"$ref,omitempty"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	Default     any    `json:"default,omitempty"`

	Type    []string `json:"type,omitempty"`
	Enum    []any    `json:"enum,omitempty"`
	Pattern string   `json:"pattern,omitempty"`
	Minimum any      `json:"minimum,omitempty"`
	Maximum any      `json:"maximum,omitempty"`
	Items   *rule    `json:"items,omitempty"`
	AnyOf   []*rule  `json:"anyOf,omitempty"`
	Not     *rule    `json:"not,omitempty"`

	Properties           map[string]*rule `json:"properties,omitempty"`
	PatternProperties    map[string]*rule `json:"patternProperties,omitempty"`
	AdditionalProperties *rule            `json:"additionalProperties,omitempty"`
	PropertyNames        *rule            `json:"propertyNames,omitempty"`
	Definitions          map[string]*rule `json:"definitions,omitempty"`
}

func ofType(types ...string) *rule { return &rule{Type: types} }

// capitals matches the keys that are not judged: names match in any case, and properties cannot.
const capitals = "[A-Z]"

// schema describes a file. A name can be split into tables at any of its underscores, so each
// name and each start of one is defined once, and every table refers to all that lies under it.
func (d declaredParams) schema() *rule {
	values := d.spellings()
	root := &rule{
		Dialect: "http://json-schema.org/draft-07/schema#", Type: []string{"object"},
		Properties: map[string]*rule{}, Definitions: maps.Clone(values),
	}
	tables := map[string]*rule{}
	for name := range values {
		for _, prefix := range prefixesOf(name) {
			if tables[prefix] != nil {
				continue
			}
			// An unknown table in one of ours may be another program's component.
			tables[prefix] = &rule{
				Type: []string{"object"}, Properties: map[string]*rule{}, PatternProperties: map[string]*rule{capitals: {}},
				AdditionalProperties: &rule{Description: "not a known setting", Type: []string{"object"}},
			}
			root.Definitions[prefix] = tables[prefix]
			if value := values[prefix]; value != nil {
				root.Definitions[prefix] = &rule{Description: value.Description, AnyOf: []*rule{value, tables[prefix]}}
			}
		}
	}
	for name := range root.Definitions {
		ref := &rule{Ref: "#/definitions/" + name}
		root.Properties[name] = ref
		for _, prefix := range prefixesOf(name) {
			tables[prefix].Properties[name[len(prefix)+1:]] = ref
		}
	}
	root.PropertyNames = d.flatKeys(root.Properties)
	return root
}

func prefixesOf(name string) []string {
	var prefixes []string
	for i := 1; i < len(name); i++ {
		if name[i] == '_' {
			prefixes = append(prefixes, name[:i])
		}
	}
	return prefixes
}

// flatKeys refuses an unknown key at the top that starts as a component's parameters do.
func (d declaredParams) flatKeys(known map[string]*rule) *rule {
	var starts []string
	for _, c := range d.components {
		for _, name := range append([]string{c.Component}, c.Aliases...) {
			starts = append(starts, regexp.QuoteMeta(c.Framework+"_"+name+"_"))
		}
	}
	if d.foreign || starts == nil {
		return nil
	}
	ours, listed := regexp.MustCompile("^("+strings.Join(starts, "|")+")"), &rule{}
	for _, key := range slices.Sorted(maps.Keys(known)) {
		if ours.MatchString(key) {
			listed.Enum = append(listed.Enum, key)
		}
	}
	return &rule{AnyOf: []*rule{listed, {Not: &rule{Pattern: ours.String()}}, {Pattern: capitals}}}
}

// spellings returns the rule for the value of every flat name.
func (d declaredParams) spellings() map[string]*rule {
	values := map[string]*rule{}
	for _, param := range d.params {
		value := d.valueRule(param)
		for _, name := range append([]string{param.Name}, param.Synonyms...) {
			values[name] = value
		}
		for _, name := range param.Deprecated {
			old := *value
			old.Description = "Deprecated: use " + param.Name + "."
			values[name] = &old
		}
	}
	for _, param := range d.params {
		if param.Type != "filter" {
			continue
		}
		include, exclude := d.filterRule(param), ofType("string", "array")
		include.Description, exclude.Description = "the only ones to choose from", "the ones to leave out"
		exclude.Items = &rule{AnyOf: append(choiceRules(param.Choices), ofType("string"))}
		for suffix, list := range map[string]*rule{"_include": include, "_exclude": exclude} {
			for _, name := range []string{param.Name + suffix, param.Name + "_base" + suffix} {
				if values[name] == nil {
					values[name] = list
				}
			}
		}
	}
	for _, c := range d.components {
		for _, alias := range c.Aliases {
			for name, value := range maps.Clone(values) {
				if rest, ok := strings.CutPrefix(name, c.Framework+"_"+c.Component+"_"); ok {
					values[c.Framework+"_"+alias+"_"+rest] = value
				}
			}
		}
	}
	// A catalog can hold a name that would need escaping in a reference. It passes as unknown.
	maps.DeleteFunc(values, func(name string, _ *rule) bool { return !isBareKey(name) })
	return values
}
