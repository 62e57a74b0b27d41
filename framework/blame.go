package framework

import (
	"fmt"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/mask"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/resolve"
)

// guard turns a panic in the module's code into an error, because an edit must not end the program.
// The error says where it happened, and the log gets the whole stack.
func (m *module) guard(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v (in %s)", cause, panicSite())
			m.limited(m.host.log.Error(), "panic").Bytes("stack", debug.Stack()).Msg("panic")
		}
	}()
	return call()
}

// panicSite returns the function, file and line that panicked. Call it from the deferred function.
func panicSite() string {
	callers := make([]uintptr, 32)
	const upToDeferred = 3
	frames := runtime.CallersFrames(callers[:runtime.Callers(upToDeferred, callers)])
	frame, more := frames.Next()
	for more && (strings.HasPrefix(frame.Function, "runtime.") || strings.HasPrefix(frame.Function, "internal/")) {
		frame, more = frames.Next()
	}
	return fmt.Sprintf("%s, %s:%d", filepath.Base(frame.Function), filepath.Base(frame.File), frame.Line)
}

// blame words an error of the module's code, which may have seen the other snapshots too.
func (m *module) blame(what string, err error, seen ...*config.Snapshot) error {
	return mask.Reworded(err, fmt.Sprintf("%s %s: %s", m.component, what, showable(err, append(seen, m.host.Snapshot())...)))
}

// showable returns an error's text on one line, without the secrets of the snapshots that are not nil.
func showable(err error, snapshots ...*config.Snapshot) string {
	var seen []*resolve.Snapshot
	for _, s := range snapshots {
		seen = append(seen, resolved(s))
	}
	// Unlike Error, Sprint survives a nil pointer.
	return printable.OneLine(resolve.Redact(fmt.Sprint(err), seen...))
}
