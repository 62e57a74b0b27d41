package rb

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/rs/zerolog"

	"github.com/mca/mca/components/rcache"
	"github.com/mca/mca/components/rcache/rb/internal/pin"
)

var page = os.Getpagesize()

var silent = new(zerolog.Nop())

// alignedPages returns n whole pages of Go's heap.
func alignedPages(n int) []byte {
	buf := make([]byte, (n+1)*page)
	skip := 0
	for pin.Pages(buf[skip:skip+page]).Len() != page {
		skip++
	}
	return buf[skip : skip+n*page]
}

// ledger is a locker that only counts.
type ledger map[pin.Span]int

func (l ledger) Lock(s pin.Span) error { l[s]++; return nil }

func (l ledger) Unlock(s pin.Span) {
	l[s]--
	if l[s] == 0 {
		delete(l, s)
	}
}

func (ledger) CouldFit(pin.Span) bool { return true }

type modelEntry struct {
	span       pin.Span
	persistent bool
}

type modelHold struct {
	rcache.Registration
	entry *modelEntry
}

// model is the cache as two slices, run beside the real one.
type model struct {
	t       *testing.T
	real    *cache
	locked  ledger
	limits  limits
	entries []*modelEntry // least recently used first
	holds   []modelHold
}

func (e *modelEntry) overlaps(s pin.Span) bool { return e.span.Start < s.End && s.Start < e.span.End }

func (m *model) remove(match func(*modelEntry) bool) { m.entries = slices.DeleteFunc(m.entries, match) }

func (m *model) use(e *modelEntry) {
	m.remove(func(other *modelEntry) bool { return other == e })
	m.entries = append(m.entries, e)
}

func (m *model) totals() (s rcache.Stats) {
	for _, e := range m.entries {
		if e.persistent {
			s.Persistent++
		} else {
			s.Entries++
			s.Bytes += e.span.Len()
		}
	}
	return s
}

func (m *model) trim() {
	for s := m.totals(); s.Entries > m.limits.entries || s.Entries > 0 && s.Bytes >= m.limits.bytes; s = m.totals() {
		i := slices.IndexFunc(m.entries, func(e *modelEntry) bool { return !e.persistent })
		m.entries = slices.Delete(m.entries, i, i+1)
	}
}

func (m *model) register(buf []byte, keep bool) {
	register, span := m.real.Register, pin.Pages(buf)
	if keep {
		register = m.real.RegisterPersistent
	}
	r, err := register(buf)
	if err != nil || !r.Covers(buf) {
		m.t.Fatalf("the registration of %v does not cover it: %v", span, err)
	}
	got := r.(*hold).entry.span
	serves := func(e *modelEntry) bool { return e.span.Covers(span) && (e.persistent || !keep) }
	e := &modelEntry{span, keep}
	switch {
	case slices.ContainsFunc(m.entries, serves):
		i := slices.IndexFunc(m.entries, func(e *modelEntry) bool { return serves(e) && e.span == got })
		if i < 0 {
			m.t.Fatalf("%v was pinned again although an entry covers it", span)
		}
		e = m.entries[i]
		m.use(e)
	case keep || m.limits.entries > 0 && span.Len() < m.limits.bytes:
		m.remove(func(other *modelEntry) bool { return !other.persistent && other.overlaps(span) })
		m.use(e)
		m.trim()
	}
	m.holds = append(m.holds, modelHold{r, e})
}

func (m *model) find(buf []byte) {
	want := slices.DeleteFunc(slices.Clone(m.entries), func(e *modelEntry) bool { return !e.overlaps(pin.Pages(buf)) })
	slices.SortFunc(want, func(a, b *modelEntry) int { return compareSpans(a.span, b.span) })
	got, err := m.real.Find(buf)
	if err != nil || len(got) != len(want) {
		m.t.Fatalf("found %d entries, want %d: %v", len(got), len(want), err)
	}
	for i, e := range want {
		if span := got[i].(*hold).entry.span; span != e.span {
			m.t.Fatalf("entry %d is %v, want %v", i, span, e.span)
		}
		m.use(e)
		got[i].Release()
	}
}

func (m *model) endHold(i int, deregister bool) {
	h := m.holds[i]
	m.holds = slices.Delete(m.holds, i, i+1)
	if deregister {
		h.Deregister()
		m.remove(func(e *modelEntry) bool { return e == h.entry })
	}
	h.Release()
	h.Deregister() // the hold has ended, so this must do nothing
}

func (m *model) step(random *rand.Rand, memory []byte) {
	buf := memory[random.IntN(len(memory)):]
	buf = buf[:min(len(buf), 1+random.IntN(page<<random.IntN(5)))]
	switch choice := random.IntN(20); {
	case choice < 8:
		m.register(buf, choice == 0)
	case choice < 10:
		m.find(buf)
	case choice < 11:
		m.real.Invalidate(buf)
		m.remove(func(e *modelEntry) bool { return e.overlaps(pin.Pages(buf)) })
	case choice < 12:
		m.limits = limits{random.IntN(10), random.IntN(30) * page}
		m.real.setLimits(m.limits)
		m.trim()
	case len(m.holds) > 0:
		m.endHold(random.IntN(len(m.holds)), choice == 12)
	}
}

func (m *model) check() {
	got, want := m.real.Stats(), m.totals()
	if got.Entries != want.Entries || got.Bytes != want.Bytes || got.Persistent != want.Persistent {
		m.t.Fatalf("totals are %+v, want %+v", got, want)
	}
	alive, pinned := map[*modelEntry]bool{}, ledger{}
	for _, e := range m.entries {
		alive[e] = true
	}
	for _, h := range m.holds {
		alive[h.entry] = true
	}
	for e := range alive {
		pinned[e.span]++
	}
	if !maps.Equal(m.locked, pinned) {
		m.t.Fatalf("pinned %v, want %v", m.locked, pinned)
	}
}

func TestAgainstModel(t *testing.T) {
	memory := alignedPages(64)
	for seed := range uint64(30) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			m := &model{t: t, locked: ledger{}, limits: limits{8, 20 * page}}
			m.real = &cache{locker: m.locked, logger: silent, limits: m.limits}
			random := rand.New(rand.NewPCG(seed, 0))
			for range 1000 {
				m.step(random, memory)
				m.check()
			}
			m.real.close()
			for _, h := range m.holds {
				h.Release()
			}
			m.entries, m.holds = nil, nil
			m.check()
			if _, err := m.real.Register(memory); !errors.Is(err, rcache.ErrClosed) {
				t.Errorf("Register after close: %v", err)
			}
		})
	}
}
