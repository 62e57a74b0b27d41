package ob1_test

import (
	"context"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/mca/mca/components/bml/r2"
	"github.com/mca/mca/components/btl/self"
	"github.com/mca/mca/components/btl/sm"
	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/pml/ob1"
	"github.com/mca/mca/components/rcache/rb"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/components/rte/inprocess"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type settings = map[string]string

// A rank is one runtime of a job in this process.
type rank struct {
	pml.Messenger
	runtime *framework.Runtime
}

// bounded returns a context that turns a hang into a failure.
func bounded(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	t.Cleanup(cancel)
	return ctx
}

// overMemory starts n ranks with the real self and sm.
func overMemory(t testing.TB, n int, values settings, more ...*framework.Component) []rank {
	if runtime.GOOS != "linux" && n > 1 {
		t.Skip("sm needs Linux")
	}
	ranks, err := connect(t, n, values, append(more, sm.Component)...)
	check(t, err)
	return ranks
}

// overWires starts two ranks that the given wires join.
func overWires(t testing.TB, values settings, wires ...*wire) (a, b rank) {
	var components []*framework.Component
	for _, w := range wires {
		components = append(components, w.component())
	}
	ranks, err := connect(t, 2, values, components...)
	check(t, err)
	return ranks[0], ranks[1]
}

func connect(t testing.TB, n int, values settings, transports ...*framework.Component) ([]rank, error) {
	ctx := bounded(t)
	ranks := make([]rank, n)
	var joining errgroup.Group
	for i, launcher := range inprocess.Ranks(n) {
		opts := framework.Options{Sources: []config.Source{config.Values(values)}, Logger: new(zerolog.Nop())}
		components := append([]*framework.Component{launcher, ob1.Component, r2.Component, self.Component, rb.Component}, transports...)
		rt, err := framework.Open(ctx, opts, components...)
		check(t, err)
		t.Cleanup(func() { check(t, rt.Close(context.Background())) })
		ranks[i].runtime = rt
		check(t, pml.Framework.Use(rt, func(m pml.Messenger) error { ranks[i].Messenger = m; return nil }))
		if rte.Survive.Get(rt.Snapshot()) {
			survivor := ranks[i].Messenger.(pml.Survivor)
			survivor.Survive(func(*pml.PeerError) {})
		}
		joining.Go(func() error {
			return rte.Framework.Use(rt, func(l rte.Launcher) error {
				roster, err := rte.NewRoster(ctx, l)
				if err != nil {
					return err
				}
				return ranks[i].Connect(ctx, roster)
			})
		})
	}
	return ranks, joining.Wait()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// together runs the parts at once and fails the test on the first error.
func together(t testing.TB, parts ...func(context.Context) error) {
	t.Helper()
	group, ctx := errgroup.WithContext(bounded(t))
	for _, part := range parts {
		group.Go(func() error { return part(ctx) })
	}
	check(t, group.Wait())
}

func at(rank, tag int) pml.Envelope { return pml.Envelope{Rank: rank, Tag: tag} }

func noise(seed, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(data)
	return data
}

// sentOver adds up what r has sent over a transport.
func (r rank) sentOver(transport string) (sum pml.PathStats) {
	for _, path := range r.Stats().Paths {
		if path.Transport == transport {
			sum.Eager += path.Eager
			sum.Rendezvous += path.Rendezvous
			sum.SingleCopy += path.SingleCopy
			sum.Fragments += path.Fragments
			sum.Active += path.Active
			sum.Bytes += path.Bytes
		}
	}
	return sum
}

// roundTrip returns once b has dealt with all that a sent before, and a with b's answers.
func roundTrip(t testing.TB, a, b rank) {
	t.Helper()
	const tag = -99
	ctx := bounded(t)
	for _, leg := range []struct {
		from, to rank
		sender   int
	}{{a, b, 0}, {b, a, 1}} {
		sent := must(leg.from.StartSend(ctx, at(1-leg.sender, tag), nil, pml.Standard))
		must(leg.to.Recv(ctx, at(leg.sender, tag), nil))
		must(sent.Wait(ctx))
	}
}

// until polls for a state that has no event.
func until(t testing.TB, holds func() bool) {
	t.Helper()
	for ctx := bounded(t); !holds(); time.Sleep(100 * time.Microsecond) {
		check(t, ctx.Err())
	}
}
