package pml

import (
	"errors"

	"github.com/mca/mca/framework"
)

// A Wrapper returns a messenger that passes its calls on to inner, for instance to trace or count them.
type Wrapper func(inner Messenger) Messenger

// Wrappers keeps every Wrapper. None is built in. The one with the highest priority is next to the pml.
var Wrappers = framework.NewMany[Wrapper]("pmlwrap", "wrap the pml, to trace or to count").Optional().Fixed()

// Wrapped returns the selected messenger inside its wrappers, to a component that needs both
// [Framework] and [Wrappers]. It does not block.
func Wrapped(h *framework.Host) (Messenger, error) {
	messenger, err := Framework.From(h)
	if err != nil {
		return nil, err
	}
	wrappers, err := Wrappers.From(h)
	if err != nil && !errors.Is(err, framework.ErrUnavailable) {
		return nil, err
	}
	for _, wrap := range wrappers {
		messenger = wrap(messenger)
	}
	return messenger, nil
}
