package main

import (
	"context"

	"github.com/mca/mca/components/job"
)

const (
	largest         = 1 << 20
	largestStreamed = 64 << 10
	// inFlight is how many messages a stream starts before it waits.
	inFlight = 64
)

const (
	tagData = iota
	tagAnswer
)

// A pattern takes one step, with messages or shares of a size in bytes.
type pattern func(r *rank, ctx context.Context, size int) error

var patterns = map[string]pattern{
	"pingpong":  (*rank).pingPong,
	"stream":    (*rank).stream,
	"halo":      (*rank).halo,
	"barrier":   (*rank).barrier,
	"broadcast": (*rank).broadcast,
	"allreduce": (*rank).allReduce,
	"allgather": (*rank).allGather,
	"alltoall":  (*rank).allToAll,
}

type rank struct {
	*job.Group
	// out and in are the memory of values and sums.
	values, sums []float64
	out, in      []byte
	requests     [inFlight]*job.Request
	root         int
}

func newRank(g *job.Group) *rank {
	count := max(g.Size()*largest, inFlight*largestStreamed) / 8
	r := &rank{Group: g, values: make([]float64, count), sums: make([]float64, count)}
	// Pages that were never written would all be the kernel's one page of zeros.
	for i := range count {
		r.values[i], r.sums[i] = 1, 1
	}
	r.out, r.in = job.Bytes(r.values), job.Bytes(r.sums)
	return r
}

// pingPong is a round trip between ranks 0 and 1.
func (r *rank) pingPong(ctx context.Context, size int) error {
	switch r.Rank() {
	case 0:
		if err := r.Send(ctx, 1, tagData, r.out[:size]); err != nil {
			return err
		}
		_, err := r.Recv(ctx, 1, tagData, r.in[:size])
		return err
	case 1:
		if _, err := r.Recv(ctx, 0, tagData, r.in[:size]); err != nil {
			return err
		}
		return r.Send(ctx, 0, tagData, r.out[:size])
	}
	return nil
}

// stream has rank 0 start many sends to rank 1, which answers when it has them all.
func (r *rank) stream(ctx context.Context, size int) (err error) {
	if r.Rank() > 1 {
		return nil
	}
	for i := range r.requests {
		if r.Rank() == 0 {
			r.requests[i], err = r.StartSend(ctx, 1, tagData, r.out[:size], job.Standard)
		} else {
			r.requests[i], err = r.StartRecv(ctx, 0, tagData, r.in[i*size:][:size])
		}
		if err != nil {
			return err
		}
	}
	for _, request := range r.requests {
		if _, err := request.Wait(ctx); err != nil {
			return err
		}
	}
	if r.Rank() == 1 {
		return r.Send(ctx, 0, tagAnswer, nil)
	}
	_, err = r.Recv(ctx, 1, tagAnswer, nil)
	return err
}

// halo has every rank send to the next and receive from the one before.
func (r *rank) halo(ctx context.Context, size int) error {
	next, previous := (r.Rank()+1)%r.Size(), (r.Rank()+r.Size()-1)%r.Size()
	_, err := r.SendRecv(ctx, next, tagData, r.out[:size], previous, tagData, r.in[:size])
	return err
}

func (r *rank) barrier(ctx context.Context, _ int) error { return r.Barrier(ctx) }

// broadcast takes the ranks as root in turn, so that none can run ahead.
func (r *rank) broadcast(ctx context.Context, size int) error {
	r.root = (r.root + 1) % r.Size()
	return r.Broadcast(ctx, r.root, r.out[:size])
}

func (r *rank) allReduce(ctx context.Context, size int) error {
	return job.AllReduce(ctx, r.Group, r.values[:size/8], r.sums[:size/8], job.Sum)
}

func (r *rank) allGather(ctx context.Context, size int) error {
	return r.AllGather(ctx, r.out[:size], r.in[:size*r.Size()])
}

func (r *rank) allToAll(ctx context.Context, size int) error {
	return r.AllToAll(ctx, r.out[:size*r.Size()], r.in[:size*r.Size()])
}
