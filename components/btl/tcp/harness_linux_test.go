package tcp

import (
	"bytes"
	"context"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("os/signal.loop")) }

const patience = 20 * time.Second

type settings = map[string]string

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A launcher serves the one Exchange that a roster needs.
type launcher struct {
	rank    int
	given   [][]byte
	arrived *sync.WaitGroup
}

func (l launcher) Rank() int             { return l.rank }
func (l launcher) Size() int             { return len(l.given) }
func (l launcher) Lost() <-chan struct{} { return nil }

func (l launcher) Exchange(_ context.Context, mine []byte) ([][]byte, error) {
	l.given[l.rank] = mine
	l.arrived.Done()
	l.arrived.Wait()
	return l.given, nil
}

type rank struct {
	*transport
	runtime *framework.Runtime
	roster  *rte.Roster
	logged  bytes.Buffer
	to      map[int][]*end
}

// openRanks opens a transport for each of the settings.
func openRanks(t testing.TB, each ...settings) []*rank {
	ranks, given := make([]*rank, len(each)), make([][]byte, len(each))
	var arrived, met sync.WaitGroup
	arrived.Add(len(each))
	for i, values := range each {
		r := &rank{to: map[int][]*end{}}
		log := zerolog.New(zerolog.SyncWriter(&r.logged))
		var err error
		r.runtime, err = framework.Open(t.Context(), framework.Options{Sources: []config.Source{config.Values(values)}, Logger: &log}, Component)
		must(t, err)
		t.Cleanup(func() { _ = r.runtime.Close(context.Background()) })
		must(t, btl.Framework.Use(r.runtime, func(all []btl.Transport) error {
			r.transport = all[0].(*transport)
			return nil
		}))
		ranks[i] = r
		met.Go(func() {
			if r.roster, err = rte.NewRoster(t.Context(), launcher{i, given, &arrived}); err != nil {
				t.Error(err)
			}
		})
	}
	met.Wait()
	return ranks
}

func listen(t testing.TB, ranks []*rank) (addresses [][]byte) {
	for _, r := range ranks {
		published, err := r.Listen(t.Context(), r.roster)
		must(t, err)
		addresses = append(addresses, published)
	}
	return addresses
}

func dial(t testing.TB, ranks []*rank, addresses [][]byte) {
	for _, r := range ranks {
		r.Dial(t.Context(), addresses)
	}
}

func attach(t testing.TB, ranks []*rank) {
	for i, r := range ranks {
		for other := range ranks {
			if other == i {
				continue
			}
			links, err := r.Links(other)
			must(t, err)
			for _, l := range links {
				e := &end{link: l.(*link)}
				l.Attach(e)
				r.to[other] = append(r.to[other], e)
			}
		}
	}
}

func start(t testing.TB, each ...settings) []*rank {
	ranks := openRanks(t, each...)
	dial(t, ranks, listen(t, ranks))
	attach(t, ranks)
	return ranks
}

// until polls, and sleeps whenever that does nothing; so a lost wake-up fails the test.
func until(t testing.TB, done func() bool, ranks ...*rank) {
	t.Helper()
	woken := make(chan struct{}, 1)
	for !done() {
		moved := false
		for _, r := range ranks {
			moved = r.Poll() || moved
		}
		if moved {
			continue
		}
		for _, r := range ranks {
			r.Sleep(nudge(woken))
		}
		await(t, woken)
	}
}

func nudge(c chan struct{}) func() {
	return func() {
		select {
		case c <- struct{}{}:
		default:
		}
	}
}

func await(t testing.TB, woken chan struct{}) {
	t.Helper()
	select {
	case <-woken:
	case <-time.After(patience):
		t.Fatal("never woken")
	}
}

type frame struct {
	header  btl.Header
	payload []byte
}

func (f frame) equal(g frame) bool { return f.header == g.header && bytes.Equal(f.payload, g.payload) }

var noise = sync.OnceValue(func() []byte {
	data := make([]byte, largestPayload+256)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
})

func numbered(n, size int) frame {
	return frame{btl.Header{A: uint64(n), B: 2, C: 3, D: ^uint64(n)}, noise()[n%256:][:size]}
}

// An end is a link and what it received. It has a place for the frames with an odd number.
type end struct {
	*link
	got     []frame
	place   []byte
	inPlace int
	downs   []error
}

func (e *end) Place(h btl.Header, size int) []byte {
	if e.place = nil; h.A%2 == 1 {
		e.place = make([]byte, size)
	}
	return e.place
}

func (e *end) Deliver(h btl.Header, payload []byte) {
	if len(e.place) > 0 && len(payload) > 0 && &e.place[0] == &payload[0] {
		e.inPlace++
	}
	e.got = append(e.got, frame{h, bytes.Clone(payload)})
}

func (e *end) Down(cause error) { e.downs = append(e.downs, cause) }

// clog sends until a frame stays in flight.
func (e *end) clog(t testing.TB) (sent []frame) {
	for e.InFlight() == 0 {
		f := numbered(len(sent), 100_000)
		if !e.Send(f.header, f.payload) {
			t.Fatal("refused with nothing in flight")
		}
		sent = append(sent, f)
	}
	return sent
}
