package config

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/knadh/koanf/v2"

	"github.com/mca/mca/internal/settings/limit"
)

// An entry is one setting as a source gave it.
type entry struct {
	name   string // flat, in the user's letter case
	raw    any
	origin Origin
	order  int32 // among those of its source
	// tableBytes is how much of the name of a TOML key comes from its tables.
	tableBytes uint16
	// incidental marks a name that need not be a setting at all, such as a flag of the program.
	incidental bool
}

// A layer is one reading of one source. It does not change once it is built.
type layer struct {
	entries  []entry
	problems []Problem

	toml     bool
	lastWins bool // a repeated name is no contradiction
	foreign  bool // the entries are fallbacks, strongest first

	environ map[string]string // where foreign variables are found
	prefix  string            // of the other variables
	folder  bool              // file is a folder with one value per file
	file    FileStatus
	content []byte // what was parsed, to tell a new save from a repeated event
	// unread is why the source gave no answer, as opposed to a wrong one.
	unread error
	// outage says that the entries are the last ones known. Even a strict store only warns of it.
	outage []Problem
}

func (l *layer) fail(at Origin, message string) *layer {
	l.problems = append(l.problems, newProblem(SeverityError, "", at, message))
	return l
}

// broken reports whether some of the source's settings may be missing from the layer.
func (l *layer) broken() bool {
	return slices.ContainsFunc(l.problems, func(p Problem) bool { return p.Severity == SeverityError })
}

// load reads a provider into a koanf instance of its own and returns the tree as parsed.
// Koanf's own merge is bypassed: it would split names at dots, and copy the tree twice.
func load(provider koanf.Provider, parser koanf.Parser) (tree map[string]any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = parseError{panicError{cause}}
		}
	}()
	err = koanf.New("").Load(provider, parser, koanf.WithMergeFunc(func(parsed, _ map[string]any) error {
		tree = parsed
		return nil
	}))
	return tree, err
}

// A panicError is the panic of a program's own provider or parser.
type panicError struct{ cause any }

func (panicError) Error() string { return "panic" }

// pairs is a koanf provider of flat names. A name has an entry for each time that it is given.
type pairs []entry

func (p pairs) ReadBytes() ([]byte, error) { return nil, errors.ErrUnsupported }

func (p pairs) Read() (map[string]any, error) {
	tree := make(map[string]any, len(p))
	for i, e := range p {
		earlier, _ := tree[e.name].(pairs)
		e.order = int32(i)
		tree[e.name] = append(earlier, e)
	}
	return tree, nil
}

// take adds what a provider gives to the layer. Values that do not know their place get at.
func (l *layer) take(s *schema, provider koanf.Provider, parser koanf.Parser, at Origin) error {
	tree, err := load(provider, parser)
	if err != nil {
		return err
	}
	l.entries = make([]entry, 0, min(len(tree), limit.Settings))
	if err := l.flatten(s, tree, nil, at); err != nil {
		l.entries = nil
		return parseError{err}
	}
	// The tree has no order, and the messages of two loads must read alike.
	slices.SortFunc(l.entries, func(a, b entry) int {
		if a.order != b.order || a.name != b.name {
			return cmp.Or(cmp.Compare(a.order, b.order), strings.Compare(a.name, b.name))
		}
		return strings.Compare(spell(a.raw), spell(b.raw))
	})
	return nil
}

// A parseError says that a source was read and is wrong.
type parseError struct{ error }

func (e parseError) Unwrap() error { return e.error }

func (l *layer) flatten(s *schema, tree map[string]any, path []string, at Origin) error {
	if len(path) >= limit.Depth {
		return limit.ErrDepth
	}
	for key, raw := range tree {
		if given, ok := raw.(pairs); ok {
			l.entries = append(l.entries, given...)
		} else if err := l.descend(s, key, raw, path, at); err != nil {
			return err
		}
		if len(l.entries) > limit.Settings {
			return limit.ErrSettings
		}
	}
	return nil
}

func (l *layer) descend(s *schema, key string, raw any, path []string, at Origin) error {
	// Flat providers keep koanf's usual delimiter in their keys, and YAML's often have dashes.
	here := append(slices.Clip(path), strings.ReplaceAll(strings.ReplaceAll(key, ".", "_"), "-", "_"))
	if table, ok := raw.(map[string]any); ok && !s.takesWhole(here) {
		return l.flatten(s, table, here, at)
	}
	name := strings.Join(here, "_")
	// In YAML, a section whose lines are all commented out is a null. A filter's name is a section's too.
	if raw == nil && s.tables()[strings.ToLower(name)] {
		if d, known := s.find(name); !known || d.members != nil {
			return nil
		}
	}
	l.entries = append(l.entries, entry{name: name, raw: raw, origin: at})
	return nil
}

// layer loads the pairs as a layer of their own.
func (p pairs) layer(s *schema, at Origin) *layer {
	l := &layer{}
	if err := l.take(s, p, nil, at); err != nil {
		l.fail(at, err.Error())
	}
	return l
}

// foreignLayer finds the parameters' foreign variables in the strongest environment among layers.
func foreignLayer(s *schema, layers []*layer) *layer {
	foreign := &layer{foreign: true}
	for _, from := range slices.Backward(layers) {
		if from.environ == nil {
			continue
		}
		for _, d := range s.params {
			for _, variable := range d.info.Variables {
				if text, set := from.environ[variable]; set {
					origin := Origin{Kind: KindEnvironment, Name: variable}
					foreign.entries = append(foreign.entries, entry{name: d.info.Name, raw: text, origin: origin})
				}
			}
		}
		break
	}
	return foreign
}
