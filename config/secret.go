package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/mca/mca/config/internal/printable"
	"github.com/mca/mca/config/internal/scalar"
)

// hidden stands in for a secret's value.
const hidden = "***"

func (d *declaration) shown(text string) string {
	if d.info.Secret && text != "" {
		return hidden
	}
	return text
}

// secretsIn returns the ways in which a program may print a secret, or a part of one.
func (d *declaration) secretsIn(r reading) []string {
	if !d.info.Secret {
		return nil
	}
	var spellings []string
	for _, part := range textsOf(treeOf(r.value), []string{r.text, r.given}) {
		quoted, inJSON := strconv.Quote(part), scalar.ToJSON(part)
		spellings = append(spellings, part, strings.TrimSpace(part), quoted[1:len(quoted)-1], inJSON[1:len(inJSON)-1],
			url.QueryEscape(part), url.PathEscape(part), url.User(part).String())
	}
	return spellings
}

// redact hides the secrets in one pass, longest first, since one may be part of another.
func redact(text string, secrets []string) string {
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var replacements []string
	for _, secret := range secrets {
		if secret != "" && len(secret) <= len(text) {
			replacements = append(replacements, secret, hidden)
		}
	}
	return strings.NewReplacer(replacements...).Replace(text)
}

// textsOf appends the strings and numbers at the leaves of a tree.
func textsOf(tree any, texts []string) []string {
	switch tree := tree.(type) {
	case string:
		return append(texts, tree)
	case json.Number:
		return append(texts, tree.String())
	case []any:
		for _, item := range tree {
			texts = textsOf(item, texts)
		}
	case map[string]any:
		for _, item := range tree {
			texts = textsOf(item, texts)
		}
	}
	return texts
}

// Redact returns text with the values of the snapshot's secrets replaced by ***. Use it on
// errors from code that was given one. It is safe for concurrent use.
func (s *Snapshot) Redact(text string) string { return redact(text, s.secrets()) }

func (s *Snapshot) secrets() []string {
	var secrets []string
	for i, param := range s.schema.params {
		secrets = append(secrets, param.secretsIn(s.values[i].reading)...)
	}
	return secrets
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
	var secrets []string
	for _, s := range snapshots {
		if s != nil {
			secrets = append(secrets, s.secrets()...)
		}
	}
	text := redact(err.Error(), secrets)
	if text == err.Error() {
		return err
	}
	return &redactedError{text, err}
}
