package inspect

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework/internal/shape"
)

const (
	maxEntries = 50
	// maxListLength bounds the changes or errors that one entry keeps.
	maxListLength = 100
	// maxValueLength bounds a remembered value, in characters.
	maxValueLength = 1000
)

// history holds the latest outcomes of reloads, newest first. It keeps no snapshot alive.
type history struct {
	mu      sync.Mutex
	entries []shape.Entry
}

func (h *history) record(event config.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, entry := range shape.Entries(event) {
		entry.Errors = firstProblems(entry.Errors)
		entry.Changes = slices.Clone(entry.Changes[:min(len(entry.Changes), maxListLength)])
		entry.Modules = slices.Clone(entry.Modules[:min(len(entry.Modules), maxListLength)])
		for i := range entry.Changes {
			entry.Changes[i].Old, entry.Changes[i].New = truncate(entry.Changes[i].Old), truncate(entry.Changes[i].New)
		}
		h.entries = append([]shape.Entry{entry}, h.entries[:min(len(h.entries), maxEntries-1)]...)
	}
}

func truncate(value string) string {
	if short := fmt.Sprintf("%.*s", maxValueLength, value); short != value {
		return short + "..."
	}
	return value
}

// firstProblems keeps the first few, and counts the rest in one more.
func firstProblems(problems []config.Problem) []config.Problem {
	first := append([]config.Problem{}, problems[:min(len(problems), maxListLength)]...)
	if rest := len(problems) - len(first); rest > 0 {
		nowhere := config.Origin{Kind: config.KindDefault}
		first = append(first, config.Problem{Severity: first[0].Severity, Source: nowhere, Message: fmt.Sprintf("and %d more", rest)})
	}
	return first
}

// reloads is the answer to ?json=reloads.
type reloads struct {
	Applied     uint64    `json:"applied"`
	Rejected    uint64    `json:"rejected"`
	LastSuccess time.Time `json:"last_success"`
	// Errors are why the sources are rejected as they stand.
	Errors   []config.Problem `json:"errors"`
	Warnings []config.Problem `json:"warnings"`
	Events   []shape.Entry    `json:"events"`
}

// LatestErrors returns why the newest change was rejected, unless the settings have been found valid
// since. A save that only undoes a bad one leaves no event of its own.
func (r reloads) LatestErrors() []config.Problem {
	if len(r.Events) == 0 || r.Events[0].Time.Before(r.LastSuccess) {
		return nil
	}
	return r.Events[0].Errors
}

func (h *handler) reloads() reloads {
	stats := h.subject.Stats()
	h.history.mu.Lock()
	defer h.history.mu.Unlock()
	return reloads{
		Applied: stats.Applied, Rejected: stats.Rejected, LastSuccess: stats.LastSuccess,
		Errors: firstProblems(shape.Errors(stats.Err)), Warnings: firstProblems(h.subject.Snapshot().Warnings()),
		Events: append([]shape.Entry{}, h.history.entries...),
	}
}
