package param

import (
	"fmt"
	"net/url"
	"reflect"
	"runtime"
	"strings"

	"github.com/mca/mca/internal/mask"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/codec"
	"github.com/mca/mca/internal/settings/scalar"
)

// Confidential reports whether the parameter is a secret, or has a field that is one.
func (d *Declaration) Confidential() bool { return d.Info.Secret || len(d.secretFields) > 0 }

// ShowText hides the secrets in a text that was given for the parameter, and may be no valid value.
func (d *Declaration) ShowText(text string) string {
	// A key may have been given where its path belongs.
	isFilesContent := d.HasContent && (strings.Contains(text, "\n") || strings.Contains(text, "-----BEGIN"))
	if d.Confidential() && text != "" || isFilesContent {
		return mask.Hidden
	}
	return mask.Passwords(text)
}

// ShowValue hides the secrets in a valid value, including those of other settings.
func (d *Declaration) ShowValue(text string, others ...*mask.Set) string {
	if d.Info.Secret {
		return d.ShowText(text)
	}
	if len(d.secretFields) > 0 {
		text = codec.HideFields(text, d.secretFields)
	}
	return mask.Hide(text, others...)
}

// ShowPanic words a panic during a load. The secrets of a load that did not finish are unknown,
// so they cannot be taken out.
func (s *Schema) ShowPanic(cause any) string {
	if _, isRuntime := cause.(runtime.Error); s.HasSecret && !isRuntime {
		return "its words are withheld, since they may quote a secret"
	}
	return printable.Excerpt(fmt.Sprint(cause))
}

// A short text occurs by chance, and hiding it there would garble the text and give it away.
const (
	// shortestPart is the least length of an item or field of a secret that messages are searched for,
	// and of a whole secret that other settings are searched for.
	shortestPart = 4
	// shortestPastedPart is the least length of an item, a field or a URL's password that other
	// settings are searched for.
	shortestPastedPart = 6
)

// Secrets collects the texts to hide in messages, and in the values of other settings.
type Secrets struct{ InMessages, InValues []string }

// AddReading adds the secrets in a valid value of d.
func (l *Secrets) AddReading(d *Declaration, r Reading) {
	if !d.Confidential() && !strings.ContainsAny(r.Text, `@="`) || r.Value.IsZero() {
		return
	}
	l.AddRaw(d, codec.TreeOf(r.Value))
	if d.Info.Secret {
		l.add(r.Text, shortestPart)
	}
	if r.given != "" {
		l.AddRaw(d, r.given)
	}
}

// AddRaw adds the secrets in a value as a source gives it.
func (l *Secrets) AddRaw(d *Declaration, raw any) {
	text, isText := raw.(string)
	if isText && d.Info.Secret {
		l.add(text, shortestPart)
	}
	switch {
	case isText && d.Structured():
		if tree, err := scalar.JSON(text); err == nil {
			raw = tree
		}
	case isText && d.Codec.Item != nil:
		if items, err := scalar.Items(text); err == nil {
			raw = items
		}
	}
	l.addTree(raw, d.secretFields, d.Info.Secret)
}

// addTree adds the passwords in a tree and its masked fields, or all its leaves if it is secret.
func (l *Secrets) addTree(tree any, masked map[string]bool, secret bool) {
	switch tree := tree.(type) {
	case nil, bool:
	case map[string]any:
		for key, item := range tree {
			isMasked := masked[codec.FieldKey(key)]
			if text, isText := item.(string); isText && (isMasked || mask.IsPasswordKey(key)) {
				l.addPart(text, secret || isMasked)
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

func (l *Secrets) addLeaf(text string, secret bool) {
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
		l.addPart(password, secret)
		if unescaped, err := url.PathUnescape(password); err == nil {
			l.addPart(unescaped, secret)
		}
		// net/url takes this much of a password for a port, and quotes it in its error.
		if end := strings.IndexAny(password, "/?#"); end > 0 {
			l.InMessages = append(l.InMessages, password[:end])
		}
	}
}

func isSeparator(r rune) bool { return strings.ContainsRune(" :/@=;&?(),", r) }

// addPart adds a part of a value. One that only looks like a password is not searched for in other
// settings, where a wrong guess would garble them.
func (l *Secrets) addPart(text string, declared bool) {
	if declared {
		l.add(text, shortestPastedPart)
	} else if len(text) >= shortestPart {
		l.InMessages = append(l.InMessages, text)
	}
}

// add adds a secret, which counts as pasted into another setting only from the given length.
func (l *Secrets) add(secret string, shortestPasted int) {
	if secret == "[]" || secret == "{}" { // an empty list or table holds none
		return
	}
	l.InMessages = append(l.InMessages, secret)
	if len(secret) >= shortestPasted {
		l.InValues = append(l.InValues, secret)
	}
}
