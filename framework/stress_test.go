package framework_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

var (
	swaps = flag.Int("swaps", 1000, "how many swaps TestStress makes")
	seed  = flag.Uint64("seed", 1, "the seed of TestStress")
)

func footprint() (descriptors int, heap int64) {
	entries, _ := os.ReadDir("/proc/self/fd") // none are counted outside Linux
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return len(entries), int64(stats.HeapAlloc)
}

// A storm opens modules that hold a descriptor and memory, and that fail at random.
type storm struct {
	*rig
	dice         *rand.Rand // used by one reload at a time
	alive, ports atomic.Int64
}

func (s *storm) opens(name string, exclusive bool, need *framework.One[*part]) opener {
	return func(ctx context.Context, h *framework.Host) (*part, error) {
		if exclusive {
			equal(s.rig, s.ports.Add(1), 1)
			h.OnClose(func(context.Context) error { s.ports.Add(-1); return nil })
		}
		var needed []*part
		if need != nil {
			other, err := need.From(h)
			equal(s.rig, err, nil)
			needed = append(needed, other)
		}
		file, err := os.Open(s.path)
		if err != nil {
			return nil, err
		}
		p, ballast, closeFails := &part{name: name, host: h}, make([]byte, 16<<10), s.dice.IntN(8) == 0
		s.alive.Add(1)
		h.OnClose(func(context.Context) error {
			runtime.KeepAlive(ballast)
			s.alive.Add(-1)
			equal(s.rig, p.closed.Swap(true), false)
			equal(s.rig, errors.Join(file.Close(), work(needed...)), nil)
			if closeFails {
				return errBroken
			}
			return nil
		})
		h.OnVeto(func(*config.Snapshot) error {
			if s.dice.IntN(8) == 0 {
				return errBroken
			}
			return nil
		})
		// Going back reopens under the published values. It succeeds here, so every call must.
		if s.rt != nil && fmt.Sprint(h.Snapshot()) != fmt.Sprint(s.rt.Snapshot()) {
			switch roll := s.dice.IntN(200); {
			case roll == 0:
				<-ctx.Done()
				return nil, ctx.Err()
			case roll < 8:
				panic("ouch")
			case roll < 16:
				return nil, errBroken
			}
		}
		return p, nil
	}
}

func TestStress(t *testing.T) {
	s := &storm{rig: newRig(t), dice: rand.New(rand.NewPCG(*seed, 0))}
	base, port, store, top := one("base"), one("port"), one("store"), many("top")
	live := number("live").Live()
	opts := s.options("")
	opts.Logger, opts.Timeout, opts.DrainTimeout = new(zerolog.Nop()), 5*time.Millisecond, time.Minute
	descriptors, heap := footprint()
	running := goleak.IgnoreCurrent()

	rt, err := framework.Open(t.Context(), opts,
		base.Component("a", 0, s.opens("base/a", false, nil)).Params(number("n0"), live),
		base.Component("b", 0, s.opens("base/b", false, nil)),
		port.Component("p", 0, s.opens("port", true, base)).Needs(base).Params(number("n1")).Exclusive(),
		store.Component("s", 0, s.opens("store", false, nil)).Params(number("n2"), number("n3")).Stateful(),
		top.Component("x", 0, s.opens("top/x", false, port)).Needs(port).Params(number("n4")),
		top.Component("y", 0, s.opens("top/y", false, store)).Needs(store).Params(number("n5")))
	s.ok(err)
	s.rt = rt
	var turn atomic.Int64
	stop := hammer(t, func() error {
		f := []*framework.One[*part]{base, port, store}[turn.Add(1)%3]
		return errors.Join(f.Use(rt, func(p *part) error { return work(p) }), top.Use(rt, func(parts []*part) error {
			return errors.Join(f.Use(rt, func(p *part) error { return work(p) }), work(parts...))
		}))
	})
	defer stop()
	rejected := 0
	for swapped := 0; swapped < *swaps && !t.Failed(); {
		name, value := fmt.Sprint("n", s.dice.IntN(6)), strconv.Itoa(s.dice.Int())
		switch s.dice.IntN(8) {
		case 0:
			name = "live"
		case 1:
			name, value = "base", map[string]string{"base/a": "b", "base/b": "a"}[s.current(base).name]
		}
		before, was := rt.Snapshot(), [3]*part{s.current(base), s.current(port), s.current(store)}
		if rt.Set(t.Context(), name, value) != nil {
			rejected++
			equal(s.rig, rt.Snapshot(), before)
		} else if name == "n4" || name == "n5" || was != [3]*part{s.current(base), s.current(port), s.current(store)} {
			swapped++
		}
	}
	stop()
	t.Logf("%d swaps, %d rejected, %d rounds of calls", *swaps, rejected, turn.Load())
	equal(s.rig, rejected > 0, true)
	// The runtime is still open, so what it had gathered would show.
	if _, now := footprint(); now-heap > 512<<10 {
		t.Errorf("the heap grew by %d bytes", now-heap)
	}
	if err := s.close(); !errors.Is(err, errBroken) {
		s.ok(err)
	}
	equal(s.rig, s.alive.Load(), 0)
	goleak.VerifyNone(t, running)
	now, _ := footprint()
	equal(s.rig, now, descriptors)
}
