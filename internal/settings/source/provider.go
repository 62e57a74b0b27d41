package source

import (
	"errors"

	"github.com/knadh/koanf/v2"

	"github.com/mca/mca/internal/mask"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/param"
)

func (s Source) readProvider(schema *param.Schema) *Layer {
	var parser koanf.Parser
	if s.parser != nil {
		parser = checkedParser{s.parser}
	}
	recorder := &recordingProvider{Provider: s.provider, schema: schema}
	l := &Layer{}
	err := l.load(schema, recorder, parser, s.origin)
	switch {
	case err == nil:
		l.blank = len(l.Entries)+len(l.Subtables) == 0 && isBlank(recorder.data)
	case errors.As(err, new(syntaxError)), errors.As(err, new(panicError)):
		l.failParse(schema, s.origin, err)
	default:
		l.unread = HideInProviderError(schema, err)
		message := "cannot be read: " + printable.Excerpt(l.unread.Error())
		if s.optional {
			l.warn(s.origin, message)
		} else {
			l.fail(s.origin, message)
		}
	}
	return l
}

// recordingProvider keeps a provider's bytes, which tell a comment from no answer. A panic counts as
// no answer, since that is how some providers meet a missing key.
type recordingProvider struct {
	koanf.Provider
	schema *param.Schema
	data   []byte
}

func (p *recordingProvider) ReadBytes() (data []byte, err error) {
	defer p.recoverInto(&err)
	p.data, err = p.Provider.ReadBytes()
	return p.data, err
}

func (p *recordingProvider) Read() (tree map[string]any, err error) {
	defer p.recoverInto(&err)
	return p.Provider.Read()
}

func (p *recordingProvider) recoverInto(err *error) {
	if cause := recover(); cause != nil {
		*err = errors.New("panic: " + p.schema.ShowPanic(cause))
	}
}

// HideInProviderError hides what may be a secret in the error of a provider. That could be a value
// which the provider failed to hand over, so in a program with a secret only plain words are kept.
func HideInProviderError(schema *param.Schema, err error) error {
	if schema.HasSecret {
		return mask.Reworded(err, mask.AllButPlainWords(err.Error()))
	}
	return mask.Reworded(err, mask.Passwords(err.Error()))
}
