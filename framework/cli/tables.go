package cli

import (
	"strings"

	"github.com/mca/mca/config"
)

// This file chooses the one spelling of each name that init, schema and params --toml use.

// tables maps the prefix of each framework and component to its table's header. It leaves out
// those that a parameter's name would clash with.
func (d declaredParams) tables() map[string]string {
	tables := map[string]string{}
	taken := map[string]bool{}
	for _, param := range d.params {
		taken[param.Name] = param.Type != "filter"
	}
	for _, c := range d.components {
		if prefix := c.Framework + "_" + c.Component; !taken[c.Framework] && isBareKey(prefix) {
			tables[c.Framework] = c.Framework
			if !taken[prefix] && c.Component != "exclude" && c.Component != "include" {
				tables[prefix] = c.Framework + "." + c.Component
			}
		}
	}
	return tables
}

// tableOf returns the longest prefix of a parameter's name that has a table, or "".
func tableOf(param config.Info, tables map[string]string) string {
	if param.Type == "filter" && tables[param.Name] != "" {
		return param.Name
	}
	prefix := param.Name
	for prefix != "" {
		prefix = prefix[:max(strings.LastIndex(strings.TrimRight(prefix, "_"), "_"), 0)]
		if tables[prefix] != "" {
			break
		}
	}
	return prefix
}

// keyIn returns what is left of a flat name inside the table with that prefix, which is "" for the top.
func keyIn(table, name string) string {
	if table == "" {
		return name
	}
	return strings.TrimPrefix(name, table+"_")
}
