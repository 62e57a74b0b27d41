package openmpi

import (
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/suggest"
)

// filterOf splits a framework's list as Open MPI does, and resolves aliases.
func (c *Catalog) filterOf(framework, list string) config.Filter {
	names := strings.TrimLeft(list, "^")
	filter := config.Filter{Names: splitList(names), Exclude: names != list}
	for i, word := range filter.Names {
		filter.Names[i] = c.unalias(framework, word)
	}
	return filter
}

// lacking returns the names in a filter that are no component here.
func (l *load) lacking(framework string, filter config.Filter) []string {
	return slices.DeleteFunc(slices.Clone(filter.Names), func(word string) bool {
		return l.has(framework, word) || l.allowed(framework+"_"+word+"_") || l.allowed(framework+"_"+word)
	})
}

// judgeFilter finds what is fatal or misread in a list. What depends on other settings is
// left to [load.judgeSelection].
func (l *load) judgeFilter(p *param, e *entry) verdict {
	meant, err := p.mean(e.clean)
	v := verdict{used: e.raw, meant: meant, hasMeant: err == nil}
	filter := l.filterOf(p.name, e.raw)
	lacking := l.lacking(p.name, filter)
	switch {
	case strings.Contains(strings.TrimLeft(e.raw, "^"), "^"):
		v.refused = true
		if filter.Exclude && err != nil {
			v.meant, err = p.mean("^" + strings.ReplaceAll(e.clean, "^", ""))
		} else if err != nil {
			included, _, _ := strings.Cut(e.clean, "^")
			v.meant, err = p.mean(included)
		}
		v.hasMeant = err == nil
		v.fault(config.SeverityError, e, p, "a ^ is legal only at the very start, where it covers the whole list, so Open MPI stops", err)
	case e.raw != "" && len(filter.Names) == 0:
		v.fault(config.SeverityError, e, p, "the list names nothing, and ompi_info crashes on it", err)
	case len(lacking) > 0 && !filter.Exclude:
		v.refused = true
		outcome := "this installation has no " + p.name + " component " + printable.Quote(lacking[0])
		if l.componentRemoved(p.name, lacking[0]) {
			outcome += " (version 5 removed it)"
		}
		v.meant, v.hasMeant = l.repaired(p.name, meant)
		v.fault(config.SeverityError, e, p, outcome+", so Open MPI stops when it opens "+p.name, nil)
		if !v.hasMeant {
			v.message = strings.TrimSuffix(v.message, p.accepts()) + "a list of those that it has: " + orNone(l.componentNames(p.name))
		}
	case err == nil && filter.Exclude:
		v.meant = withCommas(meant)
		intended := l.filterOf(p.name, v.meant)
		kept := slices.DeleteFunc(l.componentNames(p.name), func(name string) bool { return intended.Allows(name) || !filter.Allows(name) })
		if len(kept) == 0 {
			v.meant = meant
			break
		}
		outcome := "Open MPI matches what stands between commas exactly, with any blanks, comment and letter case, so it still uses "
		v.fault(config.SeverityError, e, p, outcome+strings.Join(kept, ", "), nil)
	}
	return v
}

func orNone(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}

// mostNames bounds the work spent on suggestions for one list.
const mostNames = 32

// repaired replaces each unknown name of a list with the nearest component, or drops it.
func (c *Catalog) repaired(framework, list string) (string, bool) {
	// Other programs negate with these.
	if names := strings.TrimLeft(list, "!~-"); names != list {
		list = "^" + names
	}
	names := strings.TrimLeft(list, "^")
	words := splitList(withCommas(names))
	if len(words) > mostNames {
		return "", false
	}
	var kept []string
	for _, word := range words {
		if !c.has(framework, c.unalias(framework, word)) {
			word = c.nearestComponent(framework, word)
		}
		if word != "" && !slices.Contains(kept, word) {
			kept = append(kept, word)
		}
	}
	return list[:len(list)-len(names)] + strings.Join(kept, ","), len(kept) > 0
}

// otherComponents exist in some builds of Open MPI, so none of them is a slip for a similar name.
var otherComponents = strings.Fields(`cuda hcoll mxm ofi openib portals4 psm psm2 pt2pt smcuda ucc uct ucx ugni usnic yalla`)

func (c *Catalog) nearestComponent(framework, word string) string {
	switch {
	case framework == "btl" && word == "sm" && c.has(framework, "vader"):
		return "vader"
	case slices.Contains(otherComponents, word):
		return ""
	}
	names := c.componentNames(framework)
	if c.unalias(framework, "vader") != "vader" {
		names = append(names, "vader")
	}
	return suggest.New(names).Nearest(word)
}
