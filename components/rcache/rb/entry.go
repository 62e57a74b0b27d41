package rb

import "github.com/mca/mca/components/rcache/rb/internal/pin"

// state says what the cache does with an entry.
type state int

const (
	detached   state = iota // not in the index; unpinned when its last hold ends
	cached                  // in the index and subject to the limits
	persistent              // in the index and never evicted
)

// An entry is one pinning of a span. The cache's mutex guards all that changes.
type entry struct {
	span pin.Span
	// buffer touches every page of span. It is weak while the entry is idle.
	buffer reference
	state  state
	pinned bool
	holds  int

	inRecent, inIdle, inPinned link
}

// hold is one user's reference. Each has its own, so that releasing twice
// cannot end somebody else's.
type hold struct {
	cache *cache
	entry *entry
	ended bool
}

func (h *hold) Covers(buf []byte) bool { return len(buf) > 0 && h.entry.span.Covers(pin.Pages(buf)) }

func (h *hold) Pinned() bool {
	h.cache.mu.Lock()
	defer h.cache.mu.Unlock()
	return !h.ended && h.entry.pinned
}

func (h *hold) Release() { h.end(false) }

func (h *hold) Deregister() { h.end(true) }

func (h *hold) end(remove bool) {
	c, e := h.cache, h.entry
	c.mu.Lock()
	defer c.mu.Unlock()
	if h.ended {
		return
	}
	h.ended = true
	e.holds--
	switch {
	case remove || e.state == detached:
		c.detach(e)
	case e.state == cached && e.holds == 0:
		c.idle.makeNewest(&e.inIdle, e)
		e.buffer.weaken()
	}
}
