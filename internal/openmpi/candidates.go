package openmpi

import (
	"slices"
	"strconv"
)

// This file finds the components that the lists let through.

// barrier returns the name of the list that keeps a component out, or "".
func (l *load) barrier(framework, component string) string {
	if !l.filterOf(framework, l.value(framework)).Allows(component) {
		return framework
	}
	if framework != "btl" {
		return ""
	}
	// These two apply later, and know no aliases.
	if included := splitList(l.value("btl_base_include")); len(included) > 0 {
		if !slices.Contains(included, component) {
			return "btl_base_include"
		}
	} else if slices.Contains(splitList(l.value("btl_base_exclude")), component) {
		return "btl_base_exclude"
	}
	return ""
}

// usable reports whether the lists let a component through. It is true of what is no component.
func (l *load) usable(framework, component string) bool {
	key := [2]string{framework, component}
	if _, known := l.usables[key]; !known {
		l.usables[key] = !l.has(framework, component) || l.barrier(framework, component) == ""
	}
	return l.usables[key]
}

// value returns a parameter's value, or "" if the catalog lacks it.
func (l *load) value(key string) string {
	if l.names[key] == nil {
		return ""
	}
	value, _ := l.valueOf(l.names[key].param)
	return value
}

func (l *load) priority(framework, component string) (priority int, known bool) {
	priority, err := strconv.Atoi(l.value(framework + "_" + component + "_priority"))
	return priority, err == nil
}
