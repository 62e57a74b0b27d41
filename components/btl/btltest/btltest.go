// Package btltest tests that a transport keeps the rules of package btl. [Conform] does it all, and the
// rest is for a transport's own further tests.
package btltest

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sync/errgroup"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/frameworktest"
)

// Conform runs a subtest for each rule, between ranks of this process that have the given settings. The
// first component is the transport, and the others are those that it needs. Conform also looks for
// goroutines and descriptors that are left behind, so it cannot run in a parallel test.
func Conform(t *testing.T, settings map[string]string, components ...*framework.Component) {
	start := func(t *testing.T) []*Rank { return Ranks(t, []map[string]string{settings, settings}, components...) }
	run := func(name string, rule func(*pair)) {
		t.Run(name, func(t *testing.T) {
			ranks := start(t)
			if name := components[0].Info().Component; ranks[0].Name() != name {
				t.Errorf("Name gives %q, and the component is %q", ranks[0].Name(), name)
			}
			// The rules run between two ranks, or from a rank to itself if the transport reaches no other.
			p := &pair{T: t, a: ranks[0], b: ranks[1]}
			if p.a.Reaches(1, p.b.Address) != nil {
				p.b = p.a
				check(t, p.a.Reaches(0, p.a.Address))
			}
			p.connect()
			rule(p)
		})
	}
	frameworktest.Conform(t, settings, func(*framework.Runtime) error {
		run("frames arrive whole and in order", (*pair).testOrder)
		return nil
	}, components[0], components[1:]...)
	run("a full link wakes its sender", (*pair).testFullLink)
	run("a batch keeps its frames and their order", (*pair).testBatches)
	run("Sleep stands across Poll", (*pair).testSleep)
	run("Accept ends with its context", (*pair).testAccept)
	run("Close delivers and then ends one link", (*pair).testClose)
	run("both ranks dial at once", (*pair).testCrossedDials)
	run("a closed rank cannot be dialed", (*pair).testClosedRank)
	run("Memory copies until it is revoked", (*pair).testMemory)
}

// A pair is two ranks and the ends of one link from a to b.
type pair struct {
	*testing.T
	a, b    *Rank
	out, in *End
}

// connect finds the other end of the first link by a frame, which waits for that end's Attach.
func (p *pair) connect() {
	dialed, accepted := p.a.Connect(p.b)
	p.out = dialed[0]
	check(p, p.out.Traits().Check())
	if !p.out.Send(new(btl.Header), nil) {
		p.Fatal("a new link refused a frame")
	}
	hasFrame := func(e *End) bool { return e.Frames != nil }
	Until(func() bool { return slices.ContainsFunc(accepted, hasFrame) }, p.a, p.b)
	p.in = accepted[slices.IndexFunc(accepted, hasFrame)]
	p.in.Frames = nil
}

func (p *pair) needTwoRanks() {
	if p.a == p.b {
		p.Skip("the transport reaches only its own rank")
	}
}

// send spoils its arguments afterwards, which the link must not have kept.
func (p *pair) send(from *End, f Frame) {
	header, payload := f.Header, slices.Clone(f.Payload)
	Until(func() bool { return from.Send(&header, payload) }, p.a, p.b)
	clear(header[:])
	clear(payload)
}

func (p *pair) wantFrames(at *End, sent []Frame) {
	p.Helper()
	Until(func() bool { return len(at.Frames) >= len(sent) || at.Downs != nil }, p.a, p.b)
	if !at.Got(sent) {
		p.Fatalf("the %d frames delivered are not the %d sent; the link went down with %v", len(at.Frames), len(sent), at.Downs)
	}
	at.Frames = nil
}

func (p *pair) testOrder() {
	for _, way := range [][2]*End{{p.out, p.in}, {p.in, p.out}} {
		traits, random := way[0].Traits(), rand.New(rand.NewPCG(1, 2))
		sizes := []int{0, 1, traits.EagerLimit, traits.MaxSendSize, traits.MaxSendSize}
		for range 300 {
			sizes = append(sizes, random.IntN(min(traits.MaxSendSize, 1<<random.IntN(17))))
		}
		var sent []Frame
		for number, size := range sizes {
			sent = append(sent, NewFrame(number, size))
			p.send(way[0], sent[number])
		}
		p.wantFrames(way[1], sent)
		Until(func() bool { return way[0].InFlight() == 0 }, p.a, p.b)
	}
}

// fill sends, with nobody polling, until the link refuses or has taken a lot.
func (p *pair) fill(from *End) (sent []Frame) {
	size := min(from.Traits().MaxSendSize, 64<<10)
	for len(sent) < 1000 {
		f := NewFrame(len(sent), size)
		if !from.Send(&f.Header, f.Payload) {
			break
		}
		sent = append(sent, f)
	}
	return sent
}

func (p *pair) testFullLink() {
	sent := p.fill(p.out)
	if p.out.InFlight() == 0 {
		p.wantFrames(p.in, sent)
		return
	}
	awaitWake := sleep(p.a)
	// The receiver alone polls, for as long as frames come. The last may be stuck in the sender's buffers.
	for limit := time.Now().Add(timeout); len(p.in.Frames) < len(sent)-1 && p.out.InFlight() > 0 && time.Now().Before(limit); {
		p.b.Poll()
	}
	p.b.Poll()
	awaitWake()
	p.wantFrames(p.in, sent)
}

func (p *pair) testBatches() {
	batcher, ok := p.out.Link.(btl.Batcher)
	if !ok {
		p.Skip("the link is no Batcher")
	}
	random := rand.New(rand.NewPCG(3, 4))
	var sent []Frame
	// Nobody polls, so the link fills up in the middle of a batch.
	for full := false; !full && len(sent) < 10_000; {
		batcher.BeginBatch()
		for range random.IntN(64) {
			f := NewFrame(len(sent), random.IntN(min(p.out.Traits().MaxSendSize, 1<<random.IntN(17))))
			header, payload := f.Header, slices.Clone(f.Payload)
			if !p.out.Send(&header, payload) {
				full = true
				break
			}
			clear(header[:])
			clear(payload)
			sent = append(sent, f)
		}
		batcher.EndBatch()
	}
	p.wantFrames(p.in, sent)
}

func (p *pair) testSleep() {
	for number := range 100 {
		awaitWake := sleep(p.b)
		p.b.Poll()
		f := NewFrame(number, 0)
		p.send(p.out, f)
		p.a.Poll()
		p.b.Poll()
		awaitWake()
		p.wantFrames(p.in, []Frame{f})
	}
}

func (p *pair) testAccept() {
	ctx, cancel := context.WithTimeout(p.Context(), time.Millisecond)
	defer cancel()
	if rank, _, err := p.a.Accept(ctx); err == nil {
		p.Errorf("Accept gave a link from rank %d, which did not dial", rank)
	}
}

func (p *pair) testClose() {
	p.needTwoRanks()
	first := *p
	p.connect()
	p.fill(first.in) // the closing end has input that it never reads
	sent := p.fill(first.out)
	first.out.Close()
	Until(func() bool { return first.in.Downs != nil }, p.a, p.b)
	if !first.in.Got(sent) || first.in.Send(new(btl.Header), nil) {
		p.Errorf("%d of %d frames came before Down, or Send took one after it", len(first.in.Frames), len(sent))
	}
	f := NewFrame(0, 1)
	p.send(p.out, f)
	p.wantFrames(p.in, []Frame{f})
	if len(first.in.Downs) != 1 || first.in.Downs[0] == nil || first.out.Frames != nil || first.out.Downs != nil {
		p.Errorf("the other end went down with %v, and the closed end got %d frames and %v", first.in.Downs, len(first.out.Frames), first.out.Downs)
	}
}

func (p *pair) testCrossedDials() {
	p.needTwoRanks()
	ranks, links := []*Rank{p.a, p.b}, make([][]btl.Link, 2)
	ctx, cancel := context.WithTimeout(p.Context(), timeout)
	defer cancel()
	var dials errgroup.Group
	for i, r := range ranks {
		dials.Go(func() (err error) {
			links[i], err = r.Dial(ctx, 1-i, ranks[1-i].Address)
			return err
		})
	}
	check(p, dials.Wait())
	// The dialer sends and closes before the other end is accepted, which must still get the frame.
	f := NewFrame(0, 1)
	for i, r := range ranks {
		for _, link := range links[i] {
			dialed := r.Attach(link)
			p.send(dialed, f)
			dialed.Close()
			_, link, err := ranks[1-i].Accept(ctx)
			check(p, err)
			defer p.wantFrames(ranks[1-i].Attach(link), []Frame{f})
		}
	}
}

func (p *pair) testClosedRank() {
	p.needTwoRanks()
	check(p, p.b.Close(p.Context()))
	Until(func() bool { return p.out.Downs != nil }, p.a)
	ctx, cancel := context.WithTimeout(p.Context(), 100*time.Millisecond)
	defer cancel()
	links, _ := p.a.Dial(ctx, 1, p.b.Address)
	for _, link := range links {
		e := p.a.Attach(link)
		Until(func() bool { return e.Downs != nil }, p.a)
	}
}

func (p *pair) testMemory() {
	owner, copier := p.out.Memory(), p.in.Memory()
	if owner == nil || copier == nil {
		p.Skip("the link has no Memory")
	}
	remote, local := []byte("theirs"), make([]byte, 6)
	var pinner runtime.Pinner
	pinner.Pin(&remote[0])
	defer pinner.Unpin()
	address := uint64(uintptr(unsafe.Pointer(&remote[0])))
	check(p, copier.Read(local, address))
	check(p, copier.Write([]byte("ours"), address+2))
	if string(local) != "theirs" || string(remote) != "thours" {
		p.Errorf("Read gave %q, and Write left %q", local, remote)
	}
	if !owner.Revoke() || copier.Read(local, address) == nil || copier.Write(local, address) == nil || string(remote) != "thours" {
		p.Errorf("Revoke reported a Write under way, or did not stop the copies; the memory holds %q", remote)
	}
}
