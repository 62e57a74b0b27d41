package mpirun

import (
	"slices"
	"strconv"
	"strings"
)

// Placement is one of the three steps in which mpirun places processes.
type Placement string

// The steps, by their flags.
const (
	Mapping Placement = "map-by"
	Ranking Placement = "rank-by"
	Binding Placement = "bind-to"
)

// Policy is a value for a step, such as ppr:2:socket:PE=4, in lower case.
type Policy struct {
	// Name is empty if the value starts with a colon.
	Name string
	// Count and Object are those of the mapping ppr, which stands for processes per resource.
	Count, Object string
	// Modifiers holds the rest, split at colons and commas.
	Modifiers []string
	// Colon and Comma say what stands between two modifiers.
	Colon, Comma bool
}

// ParsePolicy splits a policy, whichever version it is written for.
func ParsePolicy(value string) Policy {
	name, rest, _ := strings.Cut(strings.ToLower(value), ":")
	p := Policy{Name: name}
	if name == "ppr" {
		p.Count, rest, _ = strings.Cut(rest, ":")
		p.Object, rest, _ = strings.Cut(rest, ":")
	}
	rest = strings.Trim(rest, ":")
	p.Modifiers = strings.FieldsFunc(rest, func(r rune) bool { return r == ':' || r == ',' })
	// A path and a list of processors have their own punctuation.
	if !strings.Contains(rest, "file=") && !strings.Contains(rest, "pe-list=") {
		p.Colon, p.Comma = strings.Contains(rest, ":"), strings.Contains(rest, ",")
	} else {
		p.Modifiers = nil
	}
	return p
}

// Level returns the object that processes are placed on.
func (p Policy) Level() string {
	if p.Name == "ppr" {
		return p.Object
	}
	return p.Name
}

// Processors returns the number that the modifier PE gives each process, or 0.
func (p Policy) Processors() int {
	for _, modifier := range p.Modifiers {
		if count, found := strings.CutPrefix(modifier, "pe="); found {
			n, _ := strconv.Atoi(count)
			return n
		}
	}
	return 0
}

// Vocabulary is the words that one version takes for one step.
type Vocabulary struct {
	Names, Modifiers []string
	// Objects are those that ppr can count processes for.
	Objects []string
	major   int
}

const objects = "hwthread core l1cache l2cache l3cache numa "

// VocabularyOf returns the words of a version for a step.
func VocabularyOf(step Placement, major int) Vocabulary {
	words := map[Placement][2]string{
		Mapping: {"slot node seq ppr dist socket " + objects, "pe span oversubscribe nooversubscribe"},
		Ranking: {"slot node socket board " + objects, "span fill"},
		Binding: {"none socket board cpu-list cpulist " + objects, "overload-allowed oversubscribe-allowed if-supported ordered"},
	}
	counted := "node socket skt thread "
	if major >= 5 {
		counted = "node package socket skt "
		words = map[Placement][2]string{
			Mapping: {"slot node seq ppr rankfile pe-list package " + objects,
				"pe span oversubscribe nooversubscribe nolocal hwtcpus corecpus inherit noinherit ordered"},
			Ranking: {"slot node fill span", ""},
			Binding: {"none package " + objects, "overload-allowed no-overload if-supported report limit"},
		}
	}
	return Vocabulary{strings.Fields(words[step][0]), strings.Fields(words[step][1]), strings.Fields(counted + objects), major}
}

// Accepts reports whether the version may take a word for one of a list. Both take the start of a word,
// and version 5 also takes a word with more after it.
func (v Vocabulary) Accepts(list []string, word string) bool {
	word, _, _ = strings.Cut(word, "=")
	return slices.ContainsFunc(list, func(known string) bool {
		return strings.HasPrefix(known, word) || v.major >= 5 && strings.HasPrefix(word, known)
	})
}

// Respell returns a policy in the words and the punctuation of a version.
func Respell(value string, major int) string {
	parts := strings.Split(value, ":")
	head := 1
	if strings.EqualFold(parts[0], "ppr") {
		head = min(3, len(parts))
	}
	from, to, separator := "package", "socket", ","
	if major >= 5 {
		from, to, separator = "socket", "package", ":"
	}
	if strings.EqualFold(parts[head-1], from) {
		parts[head-1] = to
	}
	modifiers := strings.FieldsFunc(strings.Join(parts[head:], ":"), func(r rune) bool { return r == ':' || r == ',' })
	if len(modifiers) == 0 {
		return strings.Join(parts[:head], ":")
	}
	return strings.Join(parts[:head], ":") + ":" + strings.Join(modifiers, separator)
}

// IsAboveCore reports whether an object holds several cores.
func IsAboveCore(level string) bool {
	return slices.Contains([]string{"numa", "package", "socket"}, level)
}
