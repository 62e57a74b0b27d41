package parallel_test

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/components/pml"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

// A rank is this process as a part of a test's job.
type rank struct {
	*job.Job
	t   *testing.T
	ctx context.Context
}

func (r rank) must(err error) {
	if err != nil {
		r.t.Helper()
		r.t.Fatalf("rank %d: %v", r.Rank(), err)
	}
}

func (r rank) expect(ok bool, format string, args ...any) {
	if !ok {
		r.t.Helper()
		r.t.Fatalf("rank %d: "+format, append([]any{r.Rank()}, args...)...)
	}
}

func (r rank) barrier() {
	r.t.Helper()
	r.must(r.Barrier(r.ctx))
}

func (r rank) send(to, tag int, data []byte) {
	r.t.Helper()
	r.must(r.Send(r.ctx, to, tag, data))
}

// receive takes a message that must be want.
func (r rank) receive(from, tag int, want []byte) {
	r.t.Helper()
	buf := make([]byte, len(want))
	status, err := r.Recv(r.ctx, from, tag, buf)
	r.must(err)
	r.expect(status.Size == len(want) && bytes.Equal(buf, want), "got a wrong message, of %d bytes for %d", status.Size, len(want))
}

func (r rank) startSend(to, tag int, data []byte, mode job.Mode) *job.Request {
	r.t.Helper()
	request, err := r.StartSend(r.ctx, to, tag, data, mode)
	r.must(err)
	return request
}

func (r rank) startRecv(from, tag int, buf []byte) *job.Request {
	r.t.Helper()
	request, err := r.StartRecv(r.ctx, from, tag, buf)
	r.must(err)
	return request
}

func (r rank) wait(request *job.Request) job.Status {
	r.t.Helper()
	status, err := request.Wait(r.ctx)
	r.must(err)
	return status
}

func (r rank) next() int     { return (r.Rank() + 1) % r.Size() }
func (r rank) previous() int { return (r.Rank() + r.Size() - 1) % r.Size() }

// passRound has every rank send size bytes to the next, and check those of the previous.
func (r rank) passRound(size int) {
	r.t.Helper()
	sending := r.startSend(r.next(), 0, noise(r.Rank(), size), job.Standard)
	r.receive(r.previous(), 0, noise(r.previous(), size))
	r.wait(sending)
}

// sent adds up what has gone to a rank over a transport.
func (r rank) sent(to int, transport string) (sum pml.PathStats) {
	for _, path := range r.Stats().Paths {
		if path.Rank == to && path.Transport == transport {
			sum.Eager += path.Eager
			sum.Rendezvous += path.Rendezvous
			sum.SingleCopy += path.SingleCopy
			sum.Fragments += path.Fragments
			sum.Bytes += path.Bytes
		}
	}
	return sum
}

// wantCarrier checks that a round of messages goes over one transport.
func (r rank) wantCarrier(transport string) {
	r.t.Helper()
	before := r.sent(r.next(), transport).Bytes
	r.passRound(mib)
	carried := r.sent(r.next(), transport).Bytes - before
	r.expect(carried >= mib, "%s carried %d bytes: %+v", transport, carried, r.Stats().Paths)
}

// until polls for what has no event: a counter, or the state of another process.
func (r rank) until(what string, holds func() bool) {
	r.t.Helper()
	for !holds() {
		r.expect(r.ctx.Err() == nil, "gave up waiting until %s", what)
		time.Sleep(time.Millisecond)
	}
}

func (r rank) pids() []int64 {
	all := make([]int64, r.Size())
	r.must(r.AllGather(r.ctx, job.Bytes([]int64{int64(os.Getpid())}), job.Bytes(all)))
	return all
}

func (r rank) wantLost(err error, lost int) {
	r.t.Helper()
	peer, ok := errors.AsType[*job.PeerError](err)
	r.expect(ok && peer.Rank == lost && !errors.Is(err, job.ErrLeft), "got %v, want the loss of rank %d", err, lost)
}

// noiseShifts is how many different messages of one size there are.
const noiseShifts = 65521

var smallNoise = sync.OnceValue(func() []byte {
	data := make([]byte, 2*mib+noiseShifts)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it never fails
	return data
})

// noise returns the same bytes in every rank. They are shared, and must not be changed.
func noise(seed, size int) []byte {
	data := smallNoise()[seed%noiseShifts:]
	if size > len(data) {
		data = bytes.Repeat(data[:len(data)-1], size/(len(data)-1)+1)
	}
	return data[:size]
}
