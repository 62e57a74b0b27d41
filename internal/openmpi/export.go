package openmpi

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/mca/mca/config"
)

// Export is [Catalog.Load] for a job that is started with the returned variables, each NAME=VALUE,
// added to its environment. They carry the TOML files and the flags, both read by package config's
// rules and spelled so that Open MPI gets their meaning. If the report has an error, no job should
// be started with them.
func (c *Catalog) Export(ctx context.Context, opts Options) ([]string, *Report) {
	l := c.newLoad(opts)
	l.exporting = true
	l.readSources(ctx)
	report := l.finish()
	var variables []string
	for _, variable := range slices.Sorted(maps.Keys(l.exports)) {
		variables = append(variables, variable+"="+l.exports[variable])
	}
	return variables, report
}

// export puts the strongest setting below the override file in the environment, if it is ours.
func (l *load) export(o *outcome) {
	i := slices.IndexFunc(o.entries, func(e *entry) bool { return e.rank != rankOverride })
	if i < 0 || !o.entries[i].ours || o.entries[i].lost {
		return
	}
	e := o.entries[i]
	if e.name == nil {
		l.exportUnknown(e)
		return
	}
	keys := []string{e.subject()}
	// Open MPI lets a weaker source win by its spelling, unless ours has that spelling too.
	for _, weaker := range o.entries[i+1:] {
		if weaker.rank == rankVariables {
			keys = append(keys, weaker.key)
		} else if !weaker.ours {
			keys = append(keys, weaker.name.text)
		}
	}
	for _, key := range keys {
		l.setVariable(key, e)
		l.exports[variablePrefix+key] = e.raw
	}
}

func (l *load) exportUnknown(e *entry) {
	variable := cmp.Or(e.moved, variablePrefix+e.key)
	if _, set := l.environ[variable]; set && e.rank != rankFlags {
		return
	}
	if strings.Trim(e.key, nameCharacters) != "" || e.key == "" {
		l.report(config.SeverityWarning, e.key, e.origin, e.String()+": no name of Open MPI's has such characters, so it is not passed on")
		return
	}
	l.exports[variable] = movedValue(variable, e.raw)
}

const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:"
