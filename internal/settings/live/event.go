package live

import (
	"fmt"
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
	Err error

	before *resolve.Snapshot
}

func newEvent(before, after *resolve.Snapshot) Event {
	return Event{Time: time.Now(), Snapshot: after, Difference: resolve.Compare(before, after), before: before}
}

// followedBy returns one event that stands for e and a later one.
func (e Event) followedBy(later Event) Event {
	merged := newEvent(e.before, later.Snapshot)
	merged.Err = later.Err
	return merged
}

func (e Event) changesSettings() bool { return len(e.Changes)+len(e.Pending)+len(e.Outranked) > 0 }

func (e Event) empty() bool { return !e.changesSettings() && len(e.Warnings) == 0 && e.Err == nil }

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
