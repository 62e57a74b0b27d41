package rb

import (
	"runtime"
	"weak"
)

// A reference keeps a buffer's allocation alive, except between weaken and strengthen. While the
// allocation lives, Go neither frees the buffer's pages nor hands them back to the system.
//
// An idle entry must not keep it alive: a slice does not show how large its allocation is, so the
// cache could not count that memory toward its limit.
type reference struct {
	strong      *byte
	weak        weak.Pointer[byte]
	collectable bool
}

func referTo(buf []byte) reference {
	// Go keeps a record for each address with a weak pointer, and slices of one buffer share their end.
	last := &buf[:cap(buf)][cap(buf)-1]
	if !isGoMemory(last) {
		return reference{strong: last}
	}
	return reference{strong: last, weak: weak.Make(last), collectable: true}
}

// isGoMemory relies on AddCleanup, which panics for other memory, where weak.Make would end the process.
func isGoMemory(p *byte) (ok bool) {
	defer func() { ok = recover() == nil }()
	runtime.AddCleanup(p, func(struct{}) {}, struct{}{}).Stop()
	return true
}

func (r *reference) weaken() {
	if r.collectable {
		r.strong = nil
	}
}

// strengthen reports false if the buffer has been collected.
func (r *reference) strengthen() bool {
	if r.strong == nil {
		r.strong = r.weak.Value()
	}
	return r.strong != nil
}
