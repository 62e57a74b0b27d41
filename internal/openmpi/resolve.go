package openmpi

import (
	"cmp"
	"math"
	"slices"

	"github.com/mca/mca/config"
)

// This file finds the value that each parameter gets.

// A table is settings by key, as Open MPI keeps them.
type table map[string]slot

type slot struct {
	entry *entry
	// order decides between a name with and without its project: the lower wins.
	order int
}

// addAll adds a file's settings over those that are there. A key keeps its first place.
func (t table) addAll(entries []*entry) {
	for _, e := range entries {
		if e.lost || e.ours {
			continue
		}
		s, known := t[e.key]
		if s.entry = e; !known {
			s.order = len(t)
		}
		t[e.key] = s
	}
}

func (t table) find(n *name) *entry {
	short, long := t[n.text], t[n.project+"_"+n.text]
	if short.entry == nil || long.entry != nil && long.order < short.order {
		return long.entry
	}
	return short.entry
}

// setVariable puts e in the environment, where the name with its project in front always wins.
func (l *load) setVariable(key string, e *entry) { l.variables[key] = slot{e, math.MaxInt - len(key)} }

// An outcome is what becomes of one parameter, or of one name that the catalog lacks.
type outcome struct {
	// entries are those that set it, from the one that should win to the weakest.
	entries []*entry
	// winner is the one that Open MPI takes, if any.
	winner *entry
	// giver gives the value. It is not the winner if that is refused, and nil for the default.
	giver *entry
}

func (l *load) resolve() {
	for _, e := range slices.Backward(l.entries) {
		if e.moved = l.movedTo(e.key); e.verdict.message == "" {
			e.verdict = l.judge(e)
		}
		if l.outcomes[e.subject()] == nil {
			l.outcomes[e.subject()] = &outcome{}
		}
		if o := l.outcomes[e.subject()]; (!e.lost || e.ours) && !e.futile() {
			o.entries = append(o.entries, e)
			l.lastOf[repeat{e.rank, e.key}] = cmp.Or(l.lastOf[repeat{e.rank, e.key}], e)
		}
	}
	if e := l.chosenFiles; e != nil {
		e.verdict.used = e.raw
		weaker := cmp.Or(l.outcomes[paramFiles], &outcome{})
		l.outcomes[paramFiles] = &outcome{entries: append([]*entry{e}, weaker.entries...)}
	}
	for _, o := range l.outcomes {
		slices.SortStableFunc(o.entries, func(a, b *entry) int {
			// Within a source of ours, an include list wins over an exclude list.
			return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(excludes(a), excludes(b)))
		})
		if len(o.entries) > 0 {
			l.export(o)
			l.decide(o)
		}
	}
}

func excludes(e *entry) int {
	if e.side == "exclude" {
		return 1
	}
	return 0
}

// tooLate reports whether e is in a file, but sets what Open MPI needs before it reads one.
func (e *entry) tooLate() bool {
	return e.rank != rankFlags && e.rank != rankVariables && slices.Contains(readFirst, e.subject())
}

func (e *entry) constant() bool { return e.name != nil && matchesAny(constants, e.subject()) }

// futile reports whether e changes nothing, whatever its value and the other settings.
func (e *entry) futile() bool { return e.tooLate() || e.constant() }

// decide repeats Open MPI's lookup, which runs once for each of a parameter's names. So a later
// name wins, whatever its source.
func (l *load) decide(o *outcome) {
	first := o.entries[0]
	if first.name == nil {
		o.winner, o.giver = first, first
		return
	}
	take := func(e *entry) {
		if e == nil || e.futile() {
			return
		}
		if o.winner = e; !e.verdict.refused || e.name.param.kind == kindFilter {
			o.giver = e
		}
	}
	for i, n := range first.name.param.names {
		if take(l.override.find(n)); i == 0 && o.giver != nil {
			return
		}
		take(cmp.Or(l.variables.find(n), l.listed.find(n), l.oldListed.find(n)))
		// A parameter that fails to register gets no synonyms.
		if i == 0 && o.winner != nil && o.giver == nil {
			break
		}
	}
	if first.lost {
		o.winner = first
	}
}

// valueOf returns the value that a parameter gets, and the place that is named for it.
func (l *load) valueOf(p *param) (string, config.Origin) {
	value, at := l.unset(p)
	o := l.outcomes[p.name]
	if o == nil || o.winner == nil {
		return value, at
	}
	if o.giver != nil {
		value = l.used(o.giver)
	}
	return value, o.winner.origin
}

// used returns the value that e gives, or would give if it won.
func (l *load) used(e *entry) string {
	switch {
	case e.verdict.refused:
		return e.raw
	case e.name != nil && e.name.param.kind == kindString:
		return expandHome(e.verdict.used, l.home)
	}
	return e.verdict.used
}

// unset returns the value of a parameter that nothing here sets. Without a known default that is
// the dump's, as it is if the dump took it from a file that only another machine has.
func (l *load) unset(p *param) (string, config.Origin) {
	value, known := l.defaultOf(p)
	elsewhere := slices.ContainsFunc(l.files, func(f config.FileStatus) bool { return !f.Found && f.Path == p.source.Name })
	if !known || elsewhere {
		return p.dumped, p.source
	}
	return value, config.Origin{Kind: config.KindDefault}
}

func (l *load) defaultOf(p *param) (value string, known bool) {
	if p.name == paramFiles {
		return l.usualFiles(), true
	}
	return p.defaultValue()
}

// winnerOf returns the entry that decides a parameter, or nil.
func (l *load) winnerOf(key string) *entry {
	if n := l.names[key]; n != nil && l.outcomes[n.param.name] != nil {
		return l.outcomes[n.param.name].winner
	}
	return nil
}
