package watch

import "time"

const (
	// A folder with more than maxUnrelatedEvents in countWindow gets a passive watch for throttleFor.
	// If it is still too busy, it is not watched at all.
	maxUnrelatedEvents = 100
	countWindow        = time.Second
	throttleFor        = 10 * time.Second
)

// watchSet holds the watches that targets share, and throttles those that are busy with other files.
type watchSet struct {
	notifier
	active    map[watchID]*activeWatch
	throttled map[string]throttle // by path
}

type activeWatch struct {
	paths           map[string]bool
	detail          detail
	unrelatedEvents int
	countedSince    time.Time
}

type throttle struct {
	allowed detail
	until   time.Time
}

// add watches path in as much of the wanted detail as it may.
func (s *watchSet) add(path string, wanted detail) (watchID, detail, error) {
	if m, ok := s.throttled[path]; ok {
		wanted = min(wanted, m.allowed)
	}
	if wanted == nothing {
		return 0, nothing, nil
	}
	id, err := s.notifier.add(path, wanted)
	if id == 0 {
		return 0, nothing, err
	}
	watch := s.active[id]
	if watch == nil {
		watch = &activeWatch{paths: map[string]bool{}}
		s.active[id] = watch
	}
	watch.paths[path] = true
	watch.detail = max(watch.detail, wanted)
	return id, wanted, nil
}

// keep removes the watches that are not in use.
func (s *watchSet) keep(inUse func(watchID) bool) {
	for id := range s.active {
		if !inUse(id) {
			s.remove(id)
			delete(s.active, id)
		}
	}
}

// countUnrelated records an event that concerned no target.
func (s *watchSet) countUnrelated(id watchID, now time.Time) {
	if watch := s.active[id]; watch != nil {
		if now.Sub(watch.countedSince) > countWindow {
			watch.unrelatedEvents, watch.countedSince = 0, now
		}
		watch.unrelatedEvents++
	}
}

// updateThrottles throttles busy watches and ends old throttles. If it reports a change, all targets must be watched again.
func (s *watchSet) updateThrottles(now time.Time) (changed bool) {
	for path, m := range s.throttled {
		if now.After(m.until) {
			delete(s.throttled, path)
			changed = true
		}
	}
	s.keep(func(id watchID) bool {
		watch := s.active[id]
		if watch.unrelatedEvents <= maxUnrelatedEvents {
			return true
		}
		for path := range watch.paths {
			s.throttled[path] = throttle{min(passive, watch.detail-1), now.Add(throttleFor)}
		}
		changed = true
		return false
	})
	return changed
}
