package config

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// hidden stands in for a secret's value.
const hidden = "***"

func (d *declaration) shown(text string) string {
	if d.info.Secret && text != "" {
		return hidden
	}
	return text
}

// redact hides a secret, and each part of one, in text that the program wrote.
func (d *declaration) redact(text string, r reading) string {
	if !d.info.Secret {
		return text
	}
	var spellings []string
	for _, part := range textsOf(treeOf(r.value), []string{r.text, r.given}) {
		quoted := strconv.Quote(part)
		spellings = append(spellings, part, quoted[1:len(quoted)-1], url.QueryEscape(part))
	}
	slices.SortFunc(spellings, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, spelling := range spellings {
		if spelling != "" {
			text = strings.ReplaceAll(text, spelling, hidden)
		}
	}
	return text
}

// textsOf appends the strings at the leaves of a tree.
func textsOf(tree any, texts []string) []string {
	switch tree := tree.(type) {
	case string:
		return append(texts, tree)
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
func (s *Snapshot) Redact(text string) string {
	for i, param := range s.schema.params {
		text = param.redact(text, s.values[i].reading)
	}
	return text
}

// redactedError keeps an error's chain but not the secrets in its text.
type redactedError struct {
	text  string
	cause error
}

func (e *redactedError) Error() string { return e.text }
func (e *redactedError) Unwrap() error { return e.cause }

// redacted returns err without the secrets of any of the snapshots, of which some may be nil.
func redacted(err error, snapshots ...*Snapshot) error {
	text := err.Error()
	for _, s := range snapshots {
		if s != nil {
			text = s.Redact(text)
		}
	}
	if text == err.Error() {
		return err
	}
	return &redactedError{text, err}
}
