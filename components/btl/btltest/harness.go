package btltest

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/components/rte/inprocess"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/frameworktest"
)

// timeout turns a hang into a failure.
const timeout = 20 * time.Second

// A Rank is one rank's transport, which is listening. A Rank and its ends are for the test's own
// goroutine, and end the test if a call fails.
type Rank struct {
	btl.Transport
	Roster  *rte.Roster
	Address []byte
	t       testing.TB
	runtime *framework.Runtime
	ends    []*End
}

// Ranks starts a job in this process, with a rank for each of the settings, and closes it with the test.
// The first component is the transport, and the others are those that it needs.
func Ranks(t testing.TB, settings []map[string]string, components ...*framework.Component) []*Rank {
	t.Helper()
	ranks := make([]*Rank, len(settings))
	var joining errgroup.Group
	for i, launcher := range inprocess.Ranks(len(ranks)) {
		r := &Rank{t: t, runtime: frameworktest.Open(t, framework.Options{}, settings[i], append(slices.Clip(components), launcher)...)}
		t.Cleanup(r.closeEnds)
		check(t, btl.Framework.Use(r.runtime, func(all []btl.Transport) error { r.Transport = all[0]; return nil }))
		ranks[i] = r
		joining.Go(func() error {
			return rte.Framework.Use(r.runtime, func(l rte.Launcher) (err error) {
				r.Roster, err = rte.NewRoster(t.Context(), l)
				if err == nil {
					r.Address, err = r.Listen(t.Context(), r.Roster)
				}
				return err
			})
		})
	}
	check(t, joining.Wait())
	return ranks
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r *Rank) closeEnds() {
	for _, e := range r.ends {
		e.Close()
	}
}

// Close closes the rank's links and then its module.
func (r *Rank) Close(ctx context.Context) error {
	r.closeEnds()
	return r.runtime.Close(ctx)
}

// Connect has r dial another rank, and returns the attached ends at each. With several links their orders may differ.
func (r *Rank) Connect(to *Rank) (dialed, accepted []*End) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), timeout)
	defer cancel()
	links, err := r.Dial(ctx, to.Roster.Rank(), to.Address)
	check(r.t, err)
	if len(links) == 0 {
		r.t.Fatal("Dial returned no link and no error")
	}
	for _, link := range links {
		dialed = append(dialed, r.Attach(link))
	}
	if to == r {
		return dialed, dialed
	}
	for range links {
		rank, link, err := to.Accept(ctx)
		check(r.t, err)
		accepted = append(accepted, to.Attach(link))
		if rank != r.Roster.Rank() {
			r.t.Fatalf("Accept names rank %d, and rank %d dialed", rank, r.Roster.Rank())
		}
	}
	return dialed, accepted
}

// Attach gives one of r's links a receiver.
func (r *Rank) Attach(link btl.Link) *End {
	e := &End{Link: link}
	r.ends = append(r.ends, e)
	link.Attach(e)
	return e
}

// Until polls the ranks until done is true. It sleeps whenever that does nothing, so a lost wake-up fails the test.
func Until(done func() bool, ranks ...*Rank) {
	ranks[0].t.Helper()
	for limit := time.Now().Add(timeout); !done(); {
		if time.Now().After(limit) {
			ranks[0].t.Fatal("polling does not get there")
		}
		moved := false
		for _, r := range ranks {
			moved = r.Poll() || moved
		}
		if moved {
			continue
		}
		awaitWake := sleep(ranks...)
		// A Poll may have made room without reporting it, as by an acknowledgement.
		if done() {
			return
		}
		awaitWake()
	}
}

func sleep(ranks ...*Rank) (awaitWake func()) {
	woken, wake := context.WithCancel(context.Background())
	for _, r := range ranks {
		r.Sleep(wake)
	}
	return func() {
		ranks[0].t.Helper()
		defer wake()
		select {
		case <-woken.Done():
		case <-time.After(timeout):
			ranks[0].t.Fatal("Sleep never called wake")
		}
	}
}

// A Frame is what a link carries.
type Frame struct {
	Header  btl.Header
	Payload []byte
}

// NewFrame returns a frame whose bytes all follow from its number. An [End] has a place for an odd one.
func NewFrame(number, size int) Frame {
	f := Frame{Payload: make([]byte, size)}
	random := rand.NewChaCha8([32]byte{byte(number), byte(number >> 8)})
	_, _ = random.Read(f.Header[:]) // it never fails
	_, _ = random.Read(f.Payload)
	f.Header[0] = byte(number)
	return f
}

// An End is a link, and what its receiver has been given.
type End struct {
	btl.Link
	Frames []Frame
	// InPlace counts the frames that were delivered from the place that Place gave.
	InPlace int
	Downs   []error
	place   []byte
	closed  bool
}

// Place is as for [btl.Receiver].
func (e *End) Place(h *btl.Header, size int) []byte {
	if h[0]%2 == 1 && e.place == nil {
		e.place = make([]byte, size)
	}
	return e.place
}

// Deliver is as for [btl.Receiver].
func (e *End) Deliver(h *btl.Header, payload []byte) {
	if len(e.place) > 0 && len(payload) > 0 && &e.place[0] == &payload[0] {
		e.InPlace++
	}
	e.Frames, e.place = append(e.Frames, Frame{*h, bytes.Clone(payload)}), nil
}

// Down is as for [btl.Receiver].
func (e *End) Down(cause error) { e.Downs = append(e.Downs, cause) }

// Close closes the link, unless it is closed.
func (e *End) Close() {
	if !e.closed {
		e.closed = true
		e.Link.Close()
	}
}

// Got reports whether exactly these frames have been delivered.
func (e *End) Got(frames []Frame) bool {
	return slices.EqualFunc(e.Frames, frames, func(a, b Frame) bool { return a.Header == b.Header && bytes.Equal(a.Payload, b.Payload) })
}
