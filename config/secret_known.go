package config

import (
	"net/url"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/mca/mca/internal/mask"
	"github.com/mca/mca/internal/settings/limit"
	"github.com/mca/mca/internal/settings/scalar"
)

// This file collects the secrets that a load has seen, so that they can be hidden in other texts.

// A short text occurs by chance, and hiding it there would garble the text and give it away.
const (
	// shortestPart is the least length of an item or field of a secret that messages are searched for,
	// and of a whole secret that other settings are searched for.
	shortestPart = 4
	// shortestPastedPart is the least length of an item, a field or a URL's password that other
	// settings are searched for.
	shortestPastedPart = 6
)

// knownSecrets is the secrets of one snapshot. Each set is built when it is first needed, so a
// load that shows nothing pays nothing.
type knownSecrets struct {
	layers []*layer
	// former are secrets of earlier snapshots that some other setting still holds.
	former []string

	inMessages, inValues, inDefaults func() *mask.Set
}

func newKnownSecrets(s *Snapshot, layers []*layer, former []string) *knownSecrets {
	collect := sync.OnceValue(func() *secretList {
		list := &secretList{inMessages: slices.Clone(former), inValues: slices.Clone(former)}
		list.addSnapshot(s)
		list.addLayers(s.schema, layers)
		return list
	})
	return &knownSecrets{
		layers: layers, former: former,
		inMessages: sync.OnceValue(func() *mask.Set { return mask.NewSet(collect().inMessages) }),
		inValues:   sync.OnceValue(func() *mask.Set { return mask.NewSet(collect().inValues) }),
		// A default is public, so hiding a user's secret in it would tell what that secret is.
		inDefaults: sync.OnceValue(func() *mask.Set {
			var list secretList
			for _, d := range s.schema.params {
				list.addReading(d, d.fallback)
			}
			return mask.NewSet(list.inValues)
		}),
	}
}

// A secretList holds what to search for in messages, and in the values of other settings.
type secretList struct{ inMessages, inValues []string }

func (l *secretList) addSnapshot(s *Snapshot) {
	for i, d := range s.schema.params {
		v := &s.values[i]
		l.addReading(d, v.reading)
		l.addReading(d, d.fallback)
		if v.pending != nil {
			l.addReading(d, v.pending.reading)
		}
	}
}

// addLayers adds what the sources say, including values that are bad or outranked.
func (l *secretList) addLayers(s *schema, layers []*layer) {
	for _, from := range layers {
		for _, e := range from.entries {
			if d, known := s.find(e.name); known && limit.Check(e.raw) == nil {
				l.addRaw(d, e.raw)
			}
		}
	}
}

func (l *secretList) addReading(d *declaration, r reading) {
	if !d.confidential() && !strings.ContainsAny(r.text, `@="`) || r.value.IsZero() {
		return
	}
	l.addRaw(d, treeOf(r.value))
	if d.info.Secret {
		l.add(r.text, shortestPart)
	}
	if r.given != "" {
		l.addRaw(d, r.given)
	}
}

// addRaw adds the secrets in a value as a source gives it.
func (l *secretList) addRaw(d *declaration, raw any) {
	text, isText := raw.(string)
	if isText && d.info.Secret {
		l.add(text, shortestPart)
	}
	switch {
	case isText && d.codec.name == structuredType:
		if tree, err := scalar.JSON(text); err == nil {
			raw = tree
		}
	case isText && d.codec.item != nil:
		if items, err := scalar.Items(text); err == nil {
			raw = items
		}
	}
	l.addTree(raw, d.maskedFields(), d.info.Secret)
}

// addTree adds the passwords in a tree and its masked fields, or all its leaves if it is secret.
func (l *secretList) addTree(tree any, masked map[string]bool, secret bool) {
	switch tree := tree.(type) {
	case nil, bool:
	case map[string]any:
		for key, item := range tree {
			isMasked := masked[fieldKey(key)]
			if text, isText := item.(string); isText && (isMasked || mask.IsPasswordKey(key)) {
				l.add(text, shortestPastedPart)
			}
			l.addTree(item, masked, secret || isMasked)
		}
	default:
		text, err := scalar.Text(tree)
		if err == nil {
			l.addLeaf(text, secret)
		} else if list := reflect.ValueOf(tree); list.Kind() == reflect.Slice {
			for _, item := range list.Seq2() {
				l.addTree(item.Interface(), masked, secret)
			}
		}
	}
}

func (l *secretList) addLeaf(text string, secret bool) {
	if secret && len(text) >= shortestPart {
		l.add(text, shortestPastedPart)
	}
	passwords := mask.FindPasswords(text)
	if len(passwords) == 0 {
		return
	}
	// In postgres://postgres:postgres@db, hiding the word everywhere would show what the password is.
	visible := map[string]bool{}
	if !secret {
		for _, word := range strings.FieldsFunc(mask.Passwords(text), isSeparator) {
			visible[word] = true
		}
	}
	for _, password := range passwords {
		if visible[password] {
			continue
		}
		l.add(password, shortestPastedPart)
		if unescaped, err := url.PathUnescape(password); err == nil {
			l.add(unescaped, shortestPastedPart)
		}
		// net/url takes this much of a password for a port, and quotes it in its error.
		if end := strings.IndexAny(password, "/?#"); end > 0 {
			l.inMessages = append(l.inMessages, password[:end])
		}
	}
}

func isSeparator(r rune) bool { return strings.ContainsRune(" :/@=;&?(),", r) }

// add adds a secret, which counts as pasted into another setting only from the given length.
func (l *secretList) add(secret string, shortestPasted int) {
	if secret == "[]" || secret == "{}" { // an empty list or table holds none
		return
	}
	l.inMessages = append(l.inMessages, secret)
	if len(secret) >= shortestPasted {
		l.inValues = append(l.inValues, secret)
	}
}
