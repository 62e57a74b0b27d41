package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/source"
)

func (c *Commands) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print a JSON Schema of the settings file, for editors",
		Long: "Print a JSON Schema (draft 7) with which an editor completes and checks the TOML file.\n" +
			"It offers one spelling of each name, and accepts the others.",
		Example: c.examples("schema > settings.schema.json"),
		Args:    cobra.NoArgs,
		RunE: reporting(func(cmd *cobra.Command, _ []string) error {
			d, err := c.declared(cmd)
			if err != nil {
				return err
			}
			file := c.mainFile()
			// Runtimes under different prefixes can share any file.
			hasPrefix := func(component framework.Info) bool { return component.Prefix != "" }
			b := schemaBuilder{
				declaredParams: d,
				shared:         d.foreign || c.opts.Lenient || file.IsShared() || slices.ContainsFunc(d.components, hasPrefix),
				expands:        !d.foreign && (file.Expands() || slices.ContainsFunc(c.fileSources(), source.Source.Expands)),
			}
			root := b.build()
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
	AdditionalProperties any              `json:"additionalProperties,omitempty"` // a *rule, or false
	PropertyNames        *rule            `json:"propertyNames,omitempty"`
	Definitions          map[string]*rule `json:"definitions,omitempty"`
}

func ofType(types ...string) *rule { return &rule{Type: types} }

func refTo(name string) *rule { return &rule{Ref: "#/definitions/" + name} }

// A schemaBuilder describes a settings file. A name can be split into tables at any of its underscores, so
// each name and each start of one is defined once, and every table refers to all that lies under it.
//
// Editors offer a table's properties and only check its patternProperties. So the spelling that init
// writes is a property, and every other is a pattern.
type schemaBuilder struct {
	declaredParams
	// shared says that the file may hold other programs' settings.
	shared bool
	// expands says that any value may be given as ${NAME}.
	expands bool

	// values holds the rule for the value of every flat name.
	values map[string]*rule
	// structured holds the names of the structured parameters.
	structured map[string]bool
	// offeredFrom holds each name and table that editors offer, with the outermost table in which they do.
	offeredFrom map[string]string
}

func (b *schemaBuilder) build() *rule {
	b.collectNames()
	// The keys under each table, of which "" is the top.
	keys := map[string]map[string]bool{"": {}}
	for name := range b.values {
		tables := append([]string{""}, tablesOf(name)...)
		for i, table := range tables {
			if keys[table] == nil {
				keys[table] = map[string]bool{}
			}
			for _, inner := range slices.Concat(tables[i+1:], []string{name}) {
				keys[table][inner] = true
			}
		}
	}
	tables := map[string]*rule{}
	for prefix, names := range keys {
		tables[prefix] = b.tableRule(prefix, slices.Sorted(maps.Keys(names)))
	}
	b.addInstances(tables)
	root := tables[""]
	delete(tables, "")
	root.Dialect, root.Definitions = "http://json-schema.org/draft-07/schema#", maps.Clone(b.values)
	for prefix, table := range tables {
		if value := b.values[prefix]; value != nil {
			table = &rule{Description: value.Description, AnyOf: []*rule{value, table}}
		}
		root.Definitions[prefix] = table
	}
	return root
}

func tablesOf(name string) []string {
	return slices.DeleteFunc(slices.Collect(param.TablesOf(name)), func(table string) bool { return table == "" })
}

func (b *schemaBuilder) collectNames() {
	b.values, b.structured, b.offeredFrom = map[string]*rule{}, map[string]bool{}, map[string]string{}
	tables := b.tables()
	for prefix, header := range tables {
		framework, _, isComponent := strings.Cut(header, ".")
		if !isComponent {
			framework = ""
		}
		b.offeredFrom[prefix] = framework
	}
	for _, p := range slices.Concat(b.unlisted, b.params) {
		value := b.valueRule(p)
		for _, name := range append([]string{p.Name}, p.Synonyms...) {
			b.values[name], b.structured[name] = value, p.Type == "structured"
		}
		// An old name may take another kind of value, such as a number in another unit.
		for _, name := range p.Deprecated {
			b.values[name] = &rule{Description: "Deprecated: use " + p.Name + "."}
		}
	}
	for _, p := range b.params {
		table := tableOf(p, tables)
		if p.Type == "filter" {
			b.addLists(p)
		}
		if table == p.Name {
			b.offeredFrom[table+"_include"], b.offeredFrom[table+"_exclude"] = table, table
		} else {
			b.offeredFrom[p.Name] = table
		}
	}
	for _, c := range b.components {
		for _, alias := range c.Aliases {
			b.addAlias(c.Framework+"_"+c.Component, c.Framework+"_"+alias)
		}
	}
	// A catalog can hold a name that would need escaping in a reference. It passes as unknown.
	maps.DeleteFunc(b.values, func(name string, _ *rule) bool { return !isBareKey(name) })
}

// addLists adds the names under which a filter is given as a list.
func (b *schemaBuilder) addLists(filter config.Info) {
	include, exclude := b.orVariable(b.filterRule(filter)), ofType("string", "array")
	include.Description, exclude.Description = "the only ones to choose from", "the ones to leave out"
	exclude.Items = &rule{AnyOf: append(choiceRules(filter.Choices), ofType("string"))}
	for suffix, list := range map[string]*rule{"_include": include, "_exclude": exclude} {
		for _, stem := range append([]string{filter.Name, filter.Name + "_base"}, filter.Synonyms...) {
			if b.values[stem+suffix] == nil {
				b.values[stem+suffix] = list
			}
		}
	}
}

func (b *schemaBuilder) addAlias(prefix, alias string) {
	for name, value := range maps.Clone(b.values) {
		if key, inside := strings.CutPrefix(name, prefix+"_"); inside {
			b.values[alias+"_"+key] = value
		}
	}
}

// tableRule describes the table with a prefix, given the flat names of all the values and tables under it.
func (b *schemaBuilder) tableRule(prefix string, names []string) *rule {
	table := &rule{Type: []string{"object"}, Properties: map[string]*rule{}, PatternProperties: map[string]*rule{}}
	var keys []string
	for _, name := range names {
		keys = append(keys, keyIn(prefix, name))
	}
	patterns := keyPatterns(keys)
	for i, name := range names {
		table.PatternProperties["^"+patterns[keys[i]]+"$"] = refTo(name)
		if outermost, offered := b.offeredFrom[name]; offered && len(outermost) <= len(prefix) {
			table.Properties[keys[i]] = refTo(name)
		}
		// One field of a structured value can be set by itself, as in routes_billing_url.
		if b.structured[name] {
			table.PatternProperties["^"+patterns[keys[i]]+separator+"."] = &rule{}
		}
	}
	switch {
	case !b.shared:
		table.AdditionalProperties = false
	case prefix != "":
		// An unknown table in one of ours may be another program's component.
		table.AdditionalProperties = &rule{Description: "not a known setting", Type: []string{"object"}}
	}
	if b.shared && !b.foreign {
		table.PropertyNames = refuseUnless(patterns, b.suspectKeys(prefix, table))
	}
	return table
}

// suspectKeys returns patterns for the keys of a shared file that can only be meant for this program.
func (b *schemaBuilder) suspectKeys(prefix string, table *rule) []string {
	var suspects []string
	for _, key := range slices.Sorted(maps.Keys(table.Properties)) {
		// Another runtime's prefix may differ from ours in one letter.
		var start string
		for _, c := range b.components {
			if prefix == "" && strings.HasPrefix(key, c.Prefix) {
				start = max(start, c.Prefix)
			}
		}
		for _, miss := range nearMisses(key[len(start):]) {
			suspects = append(suspects, start+miss)
		}
	}
	if prefix != "" {
		return suspects
	}
	for _, c := range b.components {
		for _, name := range append([]string{c.Component}, c.Aliases...) {
			suspects = append(suspects, c.Framework+"_"+name+"_.*")
		}
	}
	return suspects
}

// addInstances lets the table of each named component hold further tables with the same keys.
func (b *schemaBuilder) addInstances(tables map[string]*rule) {
	for _, c := range b.components {
		for _, name := range append([]string{c.Component}, c.Aliases...) {
			table := tables[c.Framework+"_"+name]
			if !c.Named || table == nil {
				continue
			}
			instance := &rule{
				Description: "an instance of " + c.Framework + "/" + c.Component + ", which inherits what it does not set",
				Type:        table.Type, Properties: table.Properties, PatternProperties: table.PatternProperties, AdditionalProperties: false,
			}
			// An instance may have any name, even one that resembles a key.
			table.AdditionalProperties, table.PropertyNames = instance, nil
		}
	}
}
