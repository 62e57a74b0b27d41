package rank

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mca/mca/internal/openmpi/source"
)

// export takes the strongest of one parameter's candidates below the override file. If that is a
// translated one, it returns the entry and the variables that must carry it.
func export(candidates []*source.Entry, environ map[string]string) (*source.Entry, []string) {
	i := slices.IndexFunc(candidates, func(e *source.Entry) bool { return e.Rank != source.RankOverride })
	if i < 0 || !candidates[i].Translated || candidates[i].Dropped {
		return nil, nil
	}
	e := candidates[i]
	if e.Name == nil {
		variable := cmp.Or(e.MovedTo, source.Prefix+e.Key)
		if _, set := environ[variable]; set && e.Rank != source.RankFlags || !Exportable(e.Key) {
			return nil, nil
		}
		return e, []string{variable}
	}
	variables := []string{source.Prefix + e.Target()}
	// Open MPI lets a weaker source win by its spelling, unless an export has that spelling too.
	for _, weaker := range candidates[i+1:] {
		if weaker.Rank == source.RankVariables || weaker.Forwarded {
			variables = append(variables, source.Prefix+weaker.Key)
		} else if !weaker.Translated {
			variables = append(variables, source.Prefix+weaker.Name.Text)
		}
	}
	return e, variables
}

// Exportable reports whether a key has only such characters as Open MPI's names do.
func Exportable(key string) bool {
	return key != "" && strings.Trim(key, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:") == ""
}
