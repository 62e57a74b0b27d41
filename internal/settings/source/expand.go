package source

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/limit"
)

// finish applies the options that work on a layer's values.
func (s Source) finish(l *Layer) *Layer {
	if s.expand {
		l.Entries = slices.Clone(l.Entries)
		for i := range l.Entries {
			e := &l.Entries[i]
			e.Raw = e.expandTree(e.Raw, 0)
		}
	}
	if s.skipEmpty {
		l.Entries = slices.DeleteFunc(slices.Clone(l.Entries), func(e Entry) bool { return e.Fault == nil && (e.Raw == "" || e.Raw == nil) })
		l.SkipsEmpty = true
	}
	return l
}

// expandTree returns a copy with the variables replaced in each string. Keys stay as they are.
func (e *Entry) expandTree(raw any, depth int) any {
	if depth > limit.Depth {
		return raw
	}
	switch raw := raw.(type) {
	case string:
		return e.expand(raw)
	case []any:
		items := make([]any, len(raw))
		for i, item := range raw {
			items[i] = e.expandTree(item, depth+1)
		}
		return items
	case map[string]any:
		table := make(map[string]any, len(raw))
		for key, item := range raw {
			table[key] = e.expandTree(item, depth+1)
		}
		return table
	}
	return raw
}

// wellFormed matches a text whose every ${ starts ${NAME} or ${NAME:-default}. os.Expand would drop any other.
var wellFormed = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:[^$]|\$[^{]|\$$|\$\{[A-Za-z_]\w*(?::-[^${}]*)?\})*$`)
})

func (e *Entry) expand(text string) string {
	if !strings.Contains(text, "$") || len(text) > limit.ValueBytes {
		return text
	}
	const dollar = "write $$ for a dollar sign"
	if !wellFormed().MatchString(text) {
		e.Fault = &Fault{Discreet: "has a ${ that is neither ${NAME} nor ${NAME:-default}; " + dollar}
		return text
	}
	length := 0
	return os.Expand(text, func(reference string) string {
		if reference == "$" {
			return "$"
		}
		name, fallback, hasFallback := strings.Cut(reference, ":-")
		value, isSet := os.LookupEnv(name)
		value = withoutReturn(value)
		length += len(value)
		switch {
		case length > limit.ValueBytes:
			e.Fault = &Fault{Discreet: "has " + limit.ErrValue.Error()}
			return ""
		case hasFallback && value == "":
			return fallback
		case !isSet:
			e.Fault = unsetVariable(name, strings.Contains(text, "${"+name+"}"), "give it a default as in ${NAME:-default}, or "+dollar)
		}
		return value
	})
}

// unsetVariable names the variable unless the reference has no braces, and so may be part of a password.
func unsetVariable(name string, inBraces bool, advice string) *Fault {
	fault := &Fault{Discreet: "uses a variable that is not set; set it, " + advice}
	fault.Detailed = "uses the variable " + printable.Cut(name) + ", which is not set; set it, " + advice
	if inBraces {
		fault.Discreet = fault.Detailed
	}
	return fault
}
