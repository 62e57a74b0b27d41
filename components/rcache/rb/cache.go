package rb

import (
	"sync"

	"github.com/rs/zerolog"

	"github.com/mca/mca/components/rcache"
	"github.com/mca/mca/components/rcache/rb/internal/pin"
)

// limits bound the cached entries, whether or not they are held.
type limits struct{ entries, bytes int }

func (l limits) allow(entries, bytes int) bool { return entries <= l.entries && bytes < l.bytes }

type cache struct {
	locker pin.Locker
	logger *zerolog.Logger

	mu     sync.Mutex
	limits limits
	index  index
	recent list // cached entries, by last use
	idle   list // cached entries that nobody holds
	pinned list // all that close must unpin, detached entries included
	stats  rcache.Stats
	closed bool
}

func (c *cache) Register(buf []byte) (rcache.Registration, error) { return c.register(buf, cached) }

func (c *cache) RegisterPersistent(buf []byte) (rcache.Registration, error) {
	return c.register(buf, persistent)
}

func (c *cache) register(buf []byte, want state) (rcache.Registration, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.check(buf); err != nil {
		return nil, err
	}
	span := pin.Pages(buf)
	if e := c.index.covering(span); e != nil && (want == cached || e.state == persistent) {
		h := c.holdIfAlive(e)
		if h != nil {
			c.stats.Hits++
			return h, nil
		}
	}
	c.stats.Misses++
	e := &entry{span: span, buffer: referTo(buf)}
	if err := c.pin(e); err != nil {
		c.noteRefusal(span, err)
	} else if want == persistent || c.limits.allow(1, span.Len()) {
		c.insert(e, want)
	}
	return c.hold(e), nil
}

func (c *cache) Find(buf []byte) ([]rcache.Registration, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.check(buf); err != nil {
		return nil, err
	}
	var holds []rcache.Registration
	for _, e := range c.index.overlapping(pin.Pages(buf)) {
		h := c.holdIfAlive(e)
		if h != nil {
			holds = append(holds, h)
		}
	}
	return holds, nil
}

func (c *cache) Invalidate(buf []byte) {
	if len(buf) == 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.index.overlapping(pin.Pages(buf)) {
		c.detach(e)
	}
}

func (c *cache) Flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.stats.Entries > 0 {
		c.detach(c.recent.oldest())
	}
}

func (c *cache) Stats() rcache.Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stats
}

func (c *cache) setLimits(l limits) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.limits = l
	c.trim()
}

// close unpins everything, held or not.
func (c *cache) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	for e := c.pinned.oldest(); e != nil; e = c.pinned.oldest() {
		c.detach(e)
		c.unpin(e)
	}
}

func (c *cache) check(buf []byte) error {
	switch {
	case c.closed:
		return rcache.ErrClosed
	case len(buf) == 0:
		return rcache.ErrEmpty
	}
	return nil
}

// holdIfAlive returns nil, and removes the entry, if its buffer has been collected: Go may have
// mapped other pages, which are not pinned, at that address.
func (c *cache) holdIfAlive(e *entry) *hold {
	alive := e.buffer.strengthen()
	if !alive {
		c.detach(e)
		return nil
	}
	return c.hold(e)
}

func (c *cache) hold(e *entry) *hold {
	e.holds++
	if e.state == cached {
		c.recent.makeNewest(&e.inRecent, e)
		c.idle.remove(&e.inIdle)
	}
	return &hold{cache: c, entry: e}
}

func (c *cache) insert(e *entry, as state) {
	for _, other := range c.index.overlapping(e.span) {
		if other.state == cached {
			c.detach(other)
		}
	}
	e.state = as
	c.index.add(e)
	if as == persistent {
		c.stats.Persistent++
		return
	}
	c.stats.Entries++
	c.stats.Bytes += e.span.Len()
	c.recent.makeNewest(&e.inRecent, e)
	c.trim()
}

func (c *cache) trim() {
	for c.stats.Entries > 0 && !c.limits.allow(c.stats.Entries, c.stats.Bytes) {
		c.evict(c.recent.oldest())
	}
}

func (c *cache) evict(e *entry) {
	c.stats.Evictions++
	c.logger.Debug().Int("size", e.span.Len()).Int("holds", e.holds).Msg("entry evicted")
	c.detach(e)
}

// detach is the only way out of the index, so the totals cannot drift.
func (c *cache) detach(e *entry) {
	switch e.state {
	case cached:
		c.index.remove(e)
		c.recent.remove(&e.inRecent)
		c.idle.remove(&e.inIdle)
		c.stats.Entries--
		c.stats.Bytes -= e.span.Len()
	case persistent:
		c.index.remove(e)
		c.stats.Persistent--
	case detached:
	}
	e.state = detached
	if e.holds == 0 {
		c.unpin(e)
	}
}

// pin gives up idle entries for as long as that may make room under the system's limit.
func (c *cache) pin(e *entry) error {
	err := c.locker.Lock(e.span)
	for err != nil && c.idle.oldest() != nil && c.locker.CouldFit(e.span) {
		for freed := 0; freed < e.span.Len() && c.idle.oldest() != nil; {
			victim := c.idle.oldest()
			freed += victim.span.Len()
			c.evict(victim)
		}
		err = c.locker.Lock(e.span)
	}
	if err == nil {
		e.pinned = true
		c.pinned.makeNewest(&e.inPinned, e)
	}
	return err
}

func (c *cache) unpin(e *entry) {
	if e.pinned {
		c.locker.Unlock(e.span)
		c.pinned.remove(&e.inPinned)
	}
	e.pinned, e.buffer = false, reference{}
}

// noteRefusal warns only once, since a low limit refuses every large buffer.
func (c *cache) noteRefusal(span pin.Span, err error) {
	level := zerolog.DebugLevel
	if c.stats.Refusals == 0 {
		level = zerolog.WarnLevel
	}
	c.stats.Refusals++
	c.logger.WithLevel(level).Err(err).Int("size", span.Len()).
		Msg("buffer left unpinned; raise the limit on locked memory (ulimit -l)")
}
