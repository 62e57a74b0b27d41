package codec

import (
	"errors"

	"github.com/mca/mca/internal/settings/scalar"
)

// A Refusal is a parse error that already says what would be accepted.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// A DiscreetRefusal is a [Refusal] that quotes no part of the value, so it can be shown for a secret.
type DiscreetRefusal string

func (r DiscreetRefusal) Error() string { return string(r) }

// Unwrap returns the same words as a [Refusal].
func (r DiscreetRefusal) Unwrap() error { return Refusal(r) }

// WithAdvice completes a parse error with what would be accepted, unless it says so itself.
func WithAdvice(err error, accepts string) string {
	if errors.As(err, new(Refusal)) || errors.As(err, new(*scalar.LeadingZeroError)) || errors.As(err, new(scalar.AmbiguousError)) {
		return err.Error()
	}
	return err.Error() + "; want " + accepts
}
