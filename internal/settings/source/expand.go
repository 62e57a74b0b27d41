package source

import (
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/limit"
)

// finish applies the options that work on a layer's values.
func (s Source) finish(l *Layer) *Layer {
	if !s.expand && !s.skipEmpty {
		return l
	}
	var entries []Entry
	for _, e := range l.Entries {
		x := expansion{lookUp: os.LookupEnv, escape: "write $$ for a dollar sign"}
		var kept bool
		e.Raw, kept = s.finishTree(&x, e.Raw, 0)
		if x.fault != nil {
			e.Fault = x.fault
		}
		if kept || e.Fault != nil {
			entries = append(entries, e)
		}
	}
	l.Entries, l.SkipsEmpty = entries, s.skipEmpty
	return l
}

// finishTree returns a copy of a value, and false if it counts as not set. Keys stay as they are.
func (s Source) finishTree(x *expansion, raw any, depth int) (any, bool) {
	if depth > limit.Depth {
		return raw, true
	}
	switch raw := raw.(type) {
	case nil:
		return nil, !s.skipEmpty || depth > 0 // inside a merged table, a null removes a key
	case string:
		if s.expand {
			raw = x.expand(raw)
		}
		return raw, raw != "" || !s.skipEmpty
	case []any:
		items := make([]any, len(raw))
		for i, item := range raw {
			items[i], _ = s.finishTree(x, item, depth+1) // dropping one would move the others
		}
		return items, true
	case map[string]any:
		table := make(map[string]any, len(raw))
		for key, item := range raw {
			if item, kept := s.finishTree(x, item, depth+1); kept {
				table[key] = item
			}
		}
		return table, true
	}
	return raw, true
}

// An expansion replaces the variables in the texts of one value.
type expansion struct {
	lookUp func(string) (string, bool)
	escape string // advice on how to write a dollar sign
	added  int
	fault  *Fault
}

// wellFormed matches a text whose every ${ starts ${NAME} or ${NAME:-default}. os.Expand would drop any other.
var wellFormed = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:[^$]|\$[^{]|\$$|\$\{[A-Za-z_]\w*(?::-[^${}]*)?\})*$`)
})

func (x *expansion) expand(text string) string {
	if !strings.Contains(text, "$") || len(text) > limit.ValueBytes {
		return text
	}
	if !wellFormed().MatchString(text) {
		x.fault = &Fault{Discreet: "has a ${ that is neither ${NAME} nor ${NAME:-default}; " + x.escape}
		return text
	}
	return os.Expand(text, func(reference string) string {
		if reference == "$" {
			return "$"
		}
		name, fallback, hasFallback := strings.Cut(reference, ":-")
		value, isSet := x.lookUp(name)
		value = withoutReturn(value)
		x.added += len(value)
		switch {
		case x.added > limit.ValueBytes:
			x.fault = &Fault{Discreet: "has " + limit.ErrValue.Error()}
			return ""
		case hasFallback && value == "":
			return fallback
		case !isSet:
			x.failUnset(name, strings.Contains(text, "${"+name+"}"))
		}
		return value
	})
}

// failUnset keeps the variable's name from a secret's message unless it is in braces: it may be part of a password.
func (x *expansion) failUnset(name string, inBraces bool) {
	advice := "set it, give it a default as in ${NAME:-default}, or " + x.escape
	x.fault = &Fault{Discreet: "uses a variable that is not set; " + advice}
	x.fault.Detailed = "uses the variable " + printable.Cut(name) + ", which is not set; " + advice
	if inBraces {
		x.fault.Discreet = x.fault.Detailed
	}
}
