package live

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mca/mca/internal/mask"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/live/difference"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/resolve"
)

// An Event is the outcome of a change. Package config shows it to programs as its own Event.
type Event struct {
	Time     time.Time
	Snapshot *resolve.Snapshot
	resolve.Difference
	Modules []ModuleChange
	Err     error

	before *resolve.Snapshot
}

// ModuleChange is what happened to one module.
type ModuleChange struct {
	// Module is framework/component, or framework/component/instance.
	Module string `json:"module"`
	// Change is opened, reopened, closed, failed or recovered.
	Change string `json:"change"`
	// Cause says why it failed.
	Cause string `json:"cause,omitempty"`
}

// String returns the module and its change, with any cause.
func (c ModuleChange) String() string {
	if c.Cause != "" {
		return c.Module + " " + c.Change + " (" + c.Cause + ")"
	}
	return c.Module + " " + c.Change
}

func newEvent(before, after *resolve.Snapshot) Event {
	return Event{Time: time.Now(), Snapshot: after, Difference: resolve.Compare(before, after), before: before}
}

// followedBy returns one event that stands for e and a later one.
func (e Event) followedBy(later Event) Event {
	merged := newEvent(e.before, later.Snapshot)
	merged.Err = later.Err
	// The last change of each module, so that one that keeps failing takes no more room.
	merged.Modules = slices.DeleteFunc(slices.Clone(e.Modules), func(earlier ModuleChange) bool {
		return slices.ContainsFunc(later.Modules, func(c ModuleChange) bool { return c.Module == earlier.Module })
	})
	merged.Modules = append(merged.Modules, later.Modules...)
	return merged
}

func (e Event) changesSettings() bool { return len(e.Changes)+len(e.Pending)+len(e.Outranked) > 0 }

func (e Event) empty() bool {
	return !e.changesSettings() && len(e.Warnings)+len(e.Modules) == 0 && e.Err == nil
}

// String describes the event on one line, without secrets or control characters.
func (e Event) String() string {
	var parts []string
	add := func(heading string, changes []resolve.Change, describe func(resolve.Change, difference.Step) string) {
		if list := listChanges(changes, describe); list != "" {
			parts = append(parts, heading+": "+list)
		}
	}
	add("applied", e.Changes, describeApplied)
	add("pending restart", e.Pending, describePending)
	add("outranked", e.Outranked, describeOutranked)
	if len(e.Modules) > 0 {
		var changes []string
		for _, c := range e.Modules[:min(len(e.Modules), problem.Shown)] {
			changes = append(changes, c.String())
		}
		if more := len(e.Modules) - len(changes); more > 0 {
			changes = append(changes, fmt.Sprintf("and %d more", more))
		}
		parts = append(parts, "modules: "+strings.Join(changes, ", "))
	}
	if e.Err != nil {
		parts = append(parts, "rejected, the old values stay: "+printable.OneLine(e.Err.Error()))
	}
	if len(parts) == 0 && len(e.Warnings) > 0 {
		parts = append(parts, "unchanged, with new warnings")
	}
	return strings.Join(parts, "; ")
}

// listChanges gives the first few changes. Of a structured value it gives the parts that changed.
func listChanges(changes []resolve.Change, describe func(resolve.Change, difference.Step) string) string {
	var items []string
	more := 0
	for _, c := range changes {
		for _, step := range difference.Steps(c.Name, c.Old, c.New) {
			if len(items) < problem.Shown {
				items = append(items, describe(c, step))
			} else {
				more++
			}
		}
	}
	if more > 0 {
		items = append(items, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(items, ", ")
}

func describeApplied(c resolve.Change, step difference.Step) string {
	// Then the value names a file, or has a type that prints less than it holds.
	if c.Old == c.New && !strings.Contains(c.Old, mask.Hidden) {
		return step.Path + " " + step.From + " has new content"
	}
	return step.Path + " " + step.From + " -> " + step.To
}

func describePending(c resolve.Change, step difference.Step) string {
	if c.Old == c.New && !strings.Contains(c.Old, mask.Hidden) {
		return step.Path + " is back at its running value, " + step.From
	}
	return describeApplied(c, step)
}

func describeOutranked(c resolve.Change, step difference.Step) string {
	return fmt.Sprintf("%s = %s (%s keeps it at %s)", step.Path, step.To, c.Source, step.From)
}
