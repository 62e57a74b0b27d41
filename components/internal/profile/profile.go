// Package profile adds up the time that a rank spends in each kind of call.
package profile

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"
)

// CallStats add up a rank's calls of one kind, in all its groups, including those that failed.
type CallStats struct {
	_ struct{}

	// Name is that of the method or function, such as "Send" or "AllReduce".
	Name  string
	Calls int64
	// Bytes counts the data that the calls sent or received. For a collective, it is this rank's share.
	Bytes int64
	// Time is how long the calls took, waiting included.
	Time time.Duration
}

// A Recorder is safe for concurrent use.
type Recorder struct {
	mu     sync.Mutex
	byName map[string]CallStats
}

// NewRecorder returns an empty recorder.
func NewRecorder() *Recorder { return &Recorder{byName: map[string]CallStats{}} }

// Record counts a call that has just ended.
func (r *Recorder) Record(name string, bytes int, began time.Time) {
	took := time.Since(began)
	r.mu.Lock()
	defer r.mu.Unlock()
	sum := r.byName[name]
	r.byName[name] = CallStats{Name: name, Calls: sum.Calls + 1, Bytes: sum.Bytes + int64(bytes), Time: sum.Time + took}
}

// Calls returns the sums, the longest time first. A nil recorder has none.
func (r *Recorder) Calls() []CallStats {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(maps.Values(r.byName), func(a, b CallStats) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Name, b.Name))
	})
}
