package live

import "sync"

// longestBacklog is how many events wait for a slow subscriber before the newest are merged.
const longestBacklog = 256

type subscribers struct {
	mu         sync.Mutex
	all        map[*subscriber]struct{}
	closed     bool
	delivering sync.WaitGroup
}

type subscriber struct {
	notify  func(Event)
	backlog []Event
	busy    bool // a goroutine is working through the backlog
}

func (s *subscribers) add(notify func(Event)) (cancel func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sub := &subscriber{notify: notify}
	if s.all == nil {
		s.all = map[*subscriber]struct{}{}
	}
	s.all[sub] = struct{}{}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.all, sub)
		sub.backlog = nil
	}
}

func (s *subscribers) publish(event Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for sub := range s.all {
		if last := len(sub.backlog) - 1; last+1 < longestBacklog {
			sub.backlog = append(sub.backlog, event)
		} else {
			sub.backlog[last] = sub.backlog[last].followedBy(event)
		}
		if !sub.busy && !s.closed {
			sub.busy = true
			s.delivering.Go(func() { s.deliver(sub) })
		}
	}
}

func (s *subscribers) deliver(sub *subscriber) {
	for {
		s.mu.Lock()
		if len(sub.backlog) == 0 {
			sub.backlog, sub.busy = nil, false
			s.mu.Unlock()
			return
		}
		event := sub.backlog[0]
		sub.backlog = sub.backlog[1:]
		s.mu.Unlock()
		if !event.empty() {
			sub.notify(event)
		}
	}
}

// close drops the events that are still waiting, and waits for the calls that have begun.
func (s *subscribers) close() {
	s.mu.Lock()
	s.closed = true
	for sub := range s.all {
		sub.backlog = nil
	}
	s.mu.Unlock()
	s.delivering.Wait()
}
