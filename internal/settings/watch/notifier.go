package watch

import (
	"context"
	"time"
)

// watchID names one watched file or folder. Zero is none.
type watchID int

// detail is how much a watch reports.
type detail int

const (
	nothing detail = iota
	passive        // as names, but it wakes nobody: its events come along with others
	names          // entries that come and go
	writes         // and writes to them
)

type op int

const (
	touched  op = iota // metadata changed, or the watched file or folder itself moved
	created            // perhaps with its content still to come
	movedIn            // by a rename, so complete
	removed            // or renamed away
	writing            // written to and not closed yet, which only an inotifyQueue reports
	written            // written to or closed after writing
	overflow           // events were lost
)

// place is an entry of a watched folder, or without a name the watched file or folder itself.
type place struct {
	watch watchID
	name  string
}

type event struct {
	place
	op op
}

// notifier is the system's source of file events.
type notifier interface {
	// add watches what is at path now. Adding it again gives the same id and never lowers its detail.
	// It returns zero and no error for a watch that it does not offer.
	add(path string, d detail) (watchID, error)
	remove(watchID)
	// wait returns the queued events. If there are none it may wait for one, until the deadline or the end of ctx.
	wait(ctx context.Context, deadline time.Time) []event
	// unclosed reports whether, as of the last wait, a place that matters was written to and not closed since.
	unclosed(matters func(place) bool) bool
	close()
}

// unavailable stands in for a notifier that could not be made.
type unavailable struct{ why error }

func (u unavailable) add(string, detail) (watchID, error) { return 0, u.why }
func (unavailable) remove(watchID)                        {}
func (unavailable) unclosed(func(place) bool) bool        { return false }
func (unavailable) close()                                {}

func (unavailable) wait(ctx context.Context, deadline time.Time) []event {
	_ = sleep(ctx, time.Until(deadline))
	return nil
}
