// Package shape holds the JSON that the commands and the inspection handler both give.
package shape

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// An Explanation is a setting with the files that were searched for it.
type Explanation struct {
	config.Setting
	Files []config.FileStatus `json:"files"`
}

// Explain returns one explanation for each setting, and no nil list.
func Explain(files []config.FileStatus, settings ...config.Setting) []Explanation {
	files = append([]config.FileStatus{}, files...)
	all := make([]Explanation, len(settings))
	for i, setting := range settings {
		all[i] = Explanation{setting, files}
	}
	return all
}

// An Entry is one thing that happened to a running program's settings.
type Entry struct {
	Event      string                `json:"event"`
	Time       time.Time             `json:"time"`
	Changes    []config.Change       `json:"changes,omitempty"`
	Modules    []config.ModuleChange `json:"modules,omitempty"`
	Errors     []config.Problem      `json:"errors,omitempty"`
	Components []framework.Status    `json:"components,omitempty"`
	Files      []config.FileStatus   `json:"files,omitempty"`

	// Text says the same to people.
	Text string `json:"-"`
}

// Detail returns Text without the heading that names the event.
func (e Entry) Detail() string {
	_, detail, _ := strings.Cut(e.Text, ": ")
	return detail
}

// The events of a reload.
const (
	Applied   = "applied"
	Pending   = "pending"
	Outranked = "outranked"
	Modules   = "modules"
	Rejected  = "rejected"
)

// Entries returns an entry for each kind of outcome that a reload had.
func Entries(e config.Event) []Entry {
	var entries []Entry
	add := func(event string, changes []config.Change, part config.Event) {
		if len(changes)+len(part.Modules) > 0 || part.Err != nil {
			entries = append(entries, Entry{Event: event, Time: e.Time, Changes: changes, Modules: part.Modules, Errors: Errors(part.Err), Text: part.String()})
		}
	}
	add(Applied, e.Changes, config.Event{Changes: e.Changes})
	add(Pending, e.Pending, config.Event{Pending: e.Pending})
	add(Outranked, e.Outranked, config.Event{Outranked: e.Outranked})
	add(Modules, nil, config.Event{Modules: e.Modules})
	add(Rejected, nil, config.Event{Err: e.Err})
	return entries
}

// Errors gives a veto or a failure to open the shape of a bad setting, without a place.
func Errors(err error) []config.Problem {
	if err == nil {
		return nil
	}
	if bad, ok := errors.AsType[*config.Error](err); ok {
		return slices.DeleteFunc(slices.Clone(bad.Problems), func(p config.Problem) bool { return p.Severity != config.SeverityError })
	}
	return []config.Problem{{Severity: config.SeverityError, Source: config.Origin{Kind: config.KindDefault}, Message: err.Error()}}
}

// InspectHeader marks the answers of the inspection handler, so that a client can tell them from a stranger's.
const InspectHeader = "Mca-Inspect"

// Failure is the inspection handler's answer to a request that it cannot serve.
type Failure struct {
	Error string `json:"error"`
}
