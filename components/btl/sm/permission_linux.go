package sm

import (
	"sync"

	"golang.org/x/sys/unix"

	"github.com/mca/mca/components/internal/ancestors"
)

// A permission lets the descendants of this rank's launcher read and write its memory, for as long
// as any link needs that. Under the security module Yama only ancestors may otherwise, and
// ranks are siblings, or cousins behind a wrapper script.
type permission struct {
	setTracer func(pid int)

	mu     sync.Mutex
	grants int
}

// The kernel keeps one setting for the whole process, so all its jobs share this.
var siblingAccess = &permission{setTracer: func(pid int) {
	_ = unix.Prctl(unix.PR_SET_PTRACER, uintptr(pid), 0, 0, 0) // it fails without Yama, and is then not needed
}}

// grant returns the function that takes the grant back. Only its first call counts.
func (p *permission) grant() (withdraw func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.grants++
	if p.grants == 1 {
		launcher, _ := ancestors.Launcher()
		p.setTracer(launcher)
	}
	return sync.OnceFunc(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.grants--
		if p.grants == 0 {
			p.setTracer(0)
		}
	})
}
