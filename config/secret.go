package config

import (
	"fmt"
	"runtime"
	"strconv"

	"github.com/mca/mca/internal/mask"
	"github.com/mca/mca/internal/printable"
)

// hidden stands in for a secret's value.
const hidden = mask.Hidden

func hidePasswords(text string) string { return mask.Passwords(text) }

// confidential reports whether the parameter is a secret, or has a field that is one.
func (d *declaration) confidential() bool { return d.info.Secret || len(d.maskedFields()) > 0 }

// shown hides the secrets in a text that was given for the parameter, and may be no valid value.
func (d *declaration) shown(text string) string {
	if d.confidential() && text != "" {
		return hidden
	}
	return hidePasswords(text)
}

// shownValue hides the secrets in a valid value, including those of other settings.
func (d *declaration) shownValue(text string, others ...*mask.Set) string {
	if d.info.Secret {
		return d.shown(text)
	}
	if fields := d.maskedFields(); len(fields) > 0 {
		text = hideFields(text, fields)
	}
	return mask.Hide(text, others...)
}

// shown returns a valid value of d as listings and events show it.
func (s *Snapshot) shown(d *declaration, text string) string {
	if text == d.fallback.text {
		return d.shownValue(text, s.secrets.inDefaults())
	}
	return d.shownValue(text, s.secrets.inValues())
}

// shownOutranked is shown for an outranked value, which need not be valid.
func (s *Snapshot) shownOutranked(d *declaration, text string) string {
	if d.confidential() {
		return d.shown(text)
	}
	return s.shown(d, text)
}

// secretsIn returns the secrets in one value of the parameter.
func (d *declaration) secretsIn(r reading) []string {
	var list secretList
	list.addReading(d, r)
	return list.inMessages
}

func redact(text string, secrets []string) string { return mask.Hide(text, mask.NewSet(secrets)) }

// Redact returns text with *** for each of the snapshot's secrets, and for the password in any URL
// or data source name. Use it on errors from code that was given one. It is safe for concurrent use.
func (s *Snapshot) Redact(text string) string { return mask.Hide(text, s.secrets.inMessages()) }

// hideSecrets tells the snapshot what its sources say, and clears the load's problems of those secrets.
func (r *resolver) hideSecrets(snapshot *Snapshot) {
	if first := r.report.Snapshot; first != nil { // the same load, with some values held back
		snapshot.secrets = newKnownSecrets(snapshot, first.secrets.layers, first.secrets.former)
	} else {
		snapshot.secrets = newKnownSecrets(snapshot, r.layers, nil)
	}
	snapshot.redactProblems(r.report.Problems)
}

// inheritSecrets hides the secrets of the previous snapshot too, if there is one: a source that
// fails gives none, and a secret that was replaced may still stand in another setting.
func (r Report) inheritSecrets(before *Snapshot) {
	if before == nil {
		return
	}
	before.redactProblems(r.Problems)
	next := r.Snapshot
	before.redactProblems(next.warnings)
	if !next.schema.secret {
		return
	}
	var former []string
	for i, d := range next.schema.params {
		if text := next.values[i].text; !d.info.Secret && text != d.fallback.text {
			former = append(former, before.secrets.inValues().Find(text)...)
		}
	}
	next.secrets = newKnownSecrets(next, next.secrets.layers, former)
}

func (s *Snapshot) redactProblems(problems []Problem) {
	for i := range problems {
		problem := &problems[i]
		problem.Message = s.Redact(problem.Message)
		if _, declared := s.schema.find(problem.Name); !declared {
			problem.Name = s.Redact(problem.Name)
		}
	}
}

// providerError hides what may be a secret in the error of a provider. That could be a value which
// the provider failed to hand over, so in a program with a secret only plain words are kept.
func (s *schema) providerError(err error) error {
	if s.secret {
		return withText(err, mask.AllButPlainWords(err.Error()))
	}
	return withText(err, hidePasswords(err.Error()))
}

// redactProviderError is providerError outside a load, and also hides the store's secrets. Nil stays nil.
func (s *Store) redactProviderError(err error) error {
	if err == nil {
		return nil
	}
	return s.schema.providerError(redacted(err, s.Snapshot()))
}

// panicWords words a panic during a load. The secrets of a load that did not finish are unknown,
// so they cannot be redacted.
func (s *schema) panicWords(cause any) string {
	if _, isRuntime := cause.(runtime.Error); s.secret && !isRuntime {
		return "its words are withheld, since they may quote a secret"
	}
	return printable.Excerpt(fmt.Sprint(cause))
}

// redactedError keeps an error's chain but not the secrets in its text.
type redactedError struct {
	text  string
	cause error
}

func (e *redactedError) Error() string { return e.text }
func (e *redactedError) Unwrap() error { return e.cause }

// GoString keeps %#v from printing the cause.
func (e *redactedError) GoString() string { return strconv.Quote(e.text) }

// redacted returns err without the secrets of any of the snapshots, of which some may be nil.
func redacted(err error, snapshots ...*Snapshot) error {
	var known []*mask.Set
	for _, s := range snapshots {
		if s != nil {
			known = append(known, s.secrets.inMessages())
		}
	}
	return withText(err, mask.Hide(err.Error(), known...))
}

func withText(err error, text string) error {
	if text == err.Error() {
		return err
	}
	return &redactedError{text, err}
}
