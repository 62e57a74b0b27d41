package config

import (
	"time"

	"github.com/mca/mca/internal/settings/live"
	"github.com/mca/mca/internal/settings/resolve"
)

// Event is the outcome of a reload that changed something, or was rejected. A runtime also has one
// when only its modules change.
// Its slices are shared between subscribers, so do not change them.
type Event struct {
	Time time.Time
	// Snapshot holds the values in effect after the reload.
	Snapshot *Snapshot
	// Changes are the values that changed.
	Changes []Change
	// Pending are edits that wait for a restart. One that was taken back has New equal to Old.
	Pending []Change
	// Outranked are edits without effect. Old stays, and Source is the stronger source that sets it.
	Outranked []Change
	// Modules are those of a runtime that were opened, reopened or closed, or that failed or recovered.
	Modules []ModuleChange
	// Warnings are those that the load before did not have.
	Warnings []Problem
	// Err is why the reload was rejected, or nil.
	Err error
}

// Change is the step of the parameter Name from the value Old to New, which Source gives. The values
// are spelled as a [Setting]'s is, so if only a hidden part changed they read alike.
type Change = resolve.Change

// ModuleChange names a Module, such as sink/file/audit, and its Change: opened, reopened, closed, failed
// or recovered. One that failed has a Cause.
type ModuleChange = live.ModuleChange

func eventOf(e live.Event) Event {
	return Event{
		Time: e.Time, Snapshot: (*Snapshot)(e.Snapshot),
		Changes: e.Changes, Pending: e.Pending, Outranked: e.Outranked, Modules: e.Modules, Warnings: e.Warnings, Err: e.Err,
	}
}

// String describes the event on one line, without secrets or control characters. Of a
// structured value it gives the parts that changed.
func (e Event) String() string {
	diff := resolve.Difference{Changes: e.Changes, Pending: e.Pending, Outranked: e.Outranked, Warnings: e.Warnings}
	return live.Event{Difference: diff, Modules: e.Modules, Err: e.Err}.String()
}

// Stats has the counts of Applied and Rejected changes, the time of the LastSuccess in reading the
// sources, and the Err for which they are rejected as they stand. An edit counts as applied even if it
// is outranked or waits for a restart. A reload that changes nothing is not counted. Generation is 1 at
// the start, and grows by one with each change of the values in effect.
type Stats = live.Stats

// Fields of a store's log entries, for code that sorts them: the wording of a message may change.
const (
	// LogKindField is "reload" for an [Event], "recovery" when rejected sources are valid again,
	// "warning" for a [Problem], and "count" for the number of warnings that were left out.
	LogKindField = live.LogKindField
	// LogPlaceField is the [Origin] of a warning, unless that is a default.
	LogPlaceField = live.LogPlaceField
)
