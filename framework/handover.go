package framework

import "sync"

// A handover offers the module that is being replaced to the open function of its replacement.
type handover struct {
	module *module
	// pause stops the calls on the module. It runs when the open function first takes it.
	pause func() error

	once sync.Once
	err  error
}

// take returns the old module's value, once no call can write to it any more.
func (h *handover) take() any {
	h.once.Do(func() { h.err = h.pause() })
	return h.module.value
}

// finish ends the offer. Its error says that the module was taken while calls still ran.
func (h *handover) finish() error {
	if h == nil {
		return nil
	}
	h.once.Do(func() {})
	return h.err
}
