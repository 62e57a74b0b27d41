package watch

import "time"

const (
	// A folder with more than noiseLimit unrelated events in noiseWindow is muffled for muteFor,
	// and if it is still too busy, not watched at all.
	noiseLimit  = 100
	noiseWindow = time.Second
	muteFor     = 10 * time.Second
)

// watchSet holds the watches that targets share, and turns down those that are busy with other files.
type watchSet struct {
	notifier
	active map[watchID]*activeWatch
	muted  map[string]mute // by path
}

type activeWatch struct {
	paths      map[string]bool
	detail     detail
	noise      int
	noiseSince time.Time
}

type mute struct {
	allowed detail
	until   time.Time
}

// add watches path in as much of the wanted detail as it may.
func (s *watchSet) add(path string, wanted detail) (watchID, detail, error) {
	if m, ok := s.muted[path]; ok {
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

// countNoise records an event that concerned no target.
func (s *watchSet) countNoise(id watchID, now time.Time) {
	if watch := s.active[id]; watch != nil {
		if now.Sub(watch.noiseSince) > noiseWindow {
			watch.noise, watch.noiseSince = 0, now
		}
		watch.noise++
	}
}

// adjust mutes noisy watches and ends old mutes. If it reports a change, the trails must be traced again.
func (s *watchSet) adjust(now time.Time) (changed bool) {
	for path, m := range s.muted {
		if now.After(m.until) {
			delete(s.muted, path)
			changed = true
		}
	}
	s.keep(func(id watchID) bool {
		watch := s.active[id]
		if watch.noise <= noiseLimit {
			return true
		}
		for path := range watch.paths {
			s.muted[path] = mute{min(muffled, watch.detail-1), now.Add(muteFor)}
		}
		changed = true
		return false
	})
	return changed
}
