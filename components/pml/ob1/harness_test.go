package ob1_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/mca/mca/components/bml/r2"
	"github.com/mca/mca/components/btl"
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
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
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

// A wire is a transport between two ranks that a test can delay and tamper with.
type wire struct {
	name   string
	traits btl.Traits
	// copying makes its links claim single copy, and then fail at it.
	copying bool
	// lag makes it deliver at only one poll in so many.
	lag  int
	held atomic.Bool

	mu   sync.Mutex
	ends [2]wireEnd
}

func newWire(name string) *wire {
	return &wire{name: name, lag: 1, traits: btl.Traits{Exclusivity: 1, Bandwidth: 100, EagerLimit: 256, MaxSendSize: 1024}}
}

type wireEnd struct {
	wire     *wire
	rank     int
	inbox    []wireFrame
	receiver btl.Receiver
	wake     func()
	polls    int
	// cut says that the end is to go down once its inbox is empty.
	cut, down bool
}

type wireFrame struct {
	header  btl.Header
	payload []byte
}

// wireTransport learns which end it is when it listens.
type wireTransport struct {
	*wireEnd
	owner *wire
}

func (w *wire) component() *framework.Component {
	return btl.Framework.Component(w.name, 1, func(context.Context, *framework.Host) (btl.Transport, error) {
		return &wireTransport{owner: w}, nil
	})
}

func (t *wireTransport) Name() string                   { return t.owner.name }
func (t *wireTransport) Dial(context.Context, [][]byte) {}

func (t *wireTransport) Listen(_ context.Context, job *rte.Roster) ([]byte, error) {
	t.wireEnd = &t.owner.ends[job.Rank()]
	t.wire, t.rank = t.owner, job.Rank()
	return nil, nil
}

type deniedMemory struct{ *wireEnd }

func (deniedMemory) Read([]byte, uint64) error  { return errors.ErrUnsupported }
func (deniedMemory) Write([]byte, uint64) error { return errors.ErrUnsupported }
func (deniedMemory) Revoke()                    {}

func (t *wireTransport) Links(rank int) ([]btl.Link, error) {
	switch {
	case rank == t.rank:
		return nil, errors.ErrUnsupported
	case t.wire.copying:
		return []btl.Link{deniedMemory{t.wireEnd}}, nil
	}
	return []btl.Link{t.wireEnd}, nil
}

func (e *wireEnd) Traits() btl.Traits    { return e.wire.traits }
func (e *wireEnd) Attach(r btl.Receiver) { e.receiver = r }

func (e *wireEnd) InFlight() int {
	e.wire.mu.Lock()
	defer e.wire.mu.Unlock()
	return len(e.wire.ends[1-e.rank].inbox)
}

func (e *wireEnd) Send(header btl.Header, payload []byte) bool {
	const capacity = 64
	if e.InFlight() >= capacity {
		return false
	}
	e.wire.inject(1-e.rank, header, payload)
	return true
}

func (w *wire) change(edit func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	edit()
	for i := range w.ends {
		if wake := w.ends[i].wake; wake != nil {
			w.ends[i].wake = nil
			wake()
		}
	}
}

func (w *wire) inject(to int, header btl.Header, payload []byte) {
	w.change(func() { w.ends[to].inbox = append(w.ends[to].inbox, wireFrame{header, slices.Clone(payload)}) })
}

func (w *wire) hold(held bool) { w.change(func() { w.held.Store(held) }) }

func (e *wireEnd) pending() bool {
	return !e.wire.held.Load() && !e.down && (len(e.inbox) > 0 || e.cut)
}

func (e *wireEnd) Poll() bool {
	e.wire.mu.Lock()
	pending, queued := e.pending(), e.inbox
	e.wire.mu.Unlock()
	if e.polls++; !pending || e.polls%e.wire.lag != 0 {
		return false
	}
	if len(queued) == 0 {
		e.wire.change(func() { e.down = true })
		e.receiver.Down(errors.New("the wire was cut"))
		return true
	}
	e.receiver.Deliver(queued[0].header, queued[0].payload)
	e.wire.change(func() { e.inbox = e.inbox[1:] })
	return true
}

func (e *wireEnd) Sleep(wake func()) {
	e.wire.mu.Lock()
	defer e.wire.mu.Unlock()
	if e.wake = wake; e.pending() {
		wake()
	}
}
