package parallel_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/components/rcache"
)

// A path is a way from rank 0 to the last rank of a job.
type path struct {
	plan
	transport  string
	eagerLimit int
	singleCopy bool
}

var paths = map[string]path{
	"self":       {plan{ranks: 1}, "self", kib, false},
	"sm":         {plan{ranks: 2}, "sm", 4 * kib, true},
	"sm-copying": {plan{ranks: 2, settings: "btl_vader_single_copy_mechanism=none"}, "sm", 4 * kib, false},
	"tcp":        {plan{ranks: 2, settings: "btl=self,tcp"}, "tcp", 64 * kib, false},
}

func (r rank) sender() bool   { return r.Rank() == 0 }
func (r rank) receiver() bool { return r.Rank() == r.Size()-1 }

func TestSizesAndTheirProtocols(t *testing.T) {
	each(t, paths, func(t *testing.T, _ string, p path) {
		run(t, p.plan, func(r rank) {
			for i, size := range []int{0, 1, p.eagerLimit - 1, p.eagerLimit, p.eagerLimit + 1, 64 * mib} {
				data := noise(i, size)
				if !r.sender() {
					r.receive(0, i, data)
					continue
				}
				want := r.sent(r.next(), p.transport)
				sending := r.startSend(r.next(), i, data, job.Standard)
				if r.receiver() {
					r.receive(0, i, data)
				}
				r.wait(sending)
				got := r.sent(r.next(), p.transport)
				want.Bytes += uint64(size)
				switch {
				case size <= p.eagerLimit:
					want.Eager++
				case p.singleCopy:
					want.SingleCopy++
				default:
					want.Rendezvous, want.Fragments = want.Rendezvous+1, max(got.Fragments, want.Fragments+1)
				}
				r.expect(got == want, "after %d bytes the counters are %+v, want %+v", size, got, want)
			}
		})
	})
}

func TestMatchingRules(t *testing.T) {
	each(t, paths, func(t *testing.T, _ string, p path) {
		run(t, p.plan, func(r rank) {
			other, err := r.Split(r.ctx, 0, r.Rank())
			r.must(err)
			first, second, third := make([]byte, 1), make([]byte, 1), make([]byte, 1)
			var requests []*job.Request
			if r.receiver() {
				requests = append(requests, r.startRecv(job.AnySource, 7, first), r.startRecv(0, 7, second), r.startRecv(job.AnySource, job.AnyTag, third))
			}
			r.barrier() // its messages have a negative tag, which the wildcard must let pass
			if r.sender() {
				r.must(other.Send(r.ctx, r.next(), 7, []byte("x")))
				for _, text := range []string{"a", "b", "c"} {
					r.send(r.next(), 7, []byte(text))
				}
			}
			if r.receiver() {
				for _, request := range requests {
					status := r.wait(request)
					r.expect(status == job.Status{Source: 0, Tag: 7, Size: 1}, "status %+v", status)
				}
				apart := make([]byte, 1)
				_, err := other.Recv(r.ctx, job.AnySource, job.AnyTag, apart)
				r.must(err)
				got := string(first) + string(second) + string(third) + string(apart)
				r.expect(got == "abcx", "the receives got %q", got)
			}
		})
	})
}

func TestModesWithNoReceivePosted(t *testing.T) {
	each(t, paths, func(t *testing.T, _ string, p path) {
		run(t, p.plan, func(r rank) {
			var synchronous *job.Request
			if r.sender() {
				r.send(r.next(), 1, noise(1, 100))
				reused := bytes.Clone(noise(2, mib))
				r.must(r.SendMode(r.ctx, r.next(), 2, reused, job.Buffered))
				clear(reused)
				synchronous = r.startSend(r.next(), 3, nil, job.Synchronous)
			}
			if r.receiver() {
				_, err := r.Probe(r.ctx, 0, 3)
				r.must(err)
			}
			r.barrier()
			r.expect(synchronous == nil || !synchronous.Done(), "a synchronous send was done before its receive")
			r.barrier()
			if r.receiver() {
				r.receive(0, 3, nil)
				r.receive(0, 2, noise(2, mib))
				r.receive(0, 1, noise(1, 100))
			}
			if r.sender() {
				r.wait(synchronous)
			}
		})
	})
}

func TestTruncation(t *testing.T) {
	each(t, paths, func(t *testing.T, _ string, p path) {
		run(t, p.plan, func(r rank) {
			// The last buffer is large enough for both ranks to share a single copy.
			for i, c := range []struct{ size, room int }{{100, 10}, {mib, 10}, {mib, 0}, {mib, 300_001}} {
				var sends []*job.Request
				if r.sender() {
					sends = append(sends, r.startSend(r.next(), 0, noise(i, c.size), job.Standard), r.startSend(r.next(), 0, []byte("next"), job.Standard))
				}
				if r.receiver() {
					memory := make([]byte, 2*mib)
					status, err := r.Recv(r.ctx, 0, 0, memory[:c.room])
					r.expect(errors.Is(err, job.ErrTruncated) && status.Size == c.size, "%+v gave %+v and %v", c, status, err)
					r.expect(bytes.Equal(memory[:c.room], noise(i, c.room)), "%+v left a wrong start", c)
					r.receive(0, 0, []byte("next"))
					r.expect(bytes.Count(memory[c.room:], []byte{0}) == len(memory)-c.room, "%+v wrote past the buffer", c)
				}
				for _, request := range sends {
					r.wait(request)
				}
			}
		})
	})
}

func TestProbeAndCancel(t *testing.T) {
	each(t, paths, func(t *testing.T, _ string, p path) {
		run(t, p.plan, func(r rank) {
			buf := make([]byte, mib)
			if r.receiver() {
				canceled := r.startRecv(0, 5, buf)
				r.expect(canceled.Cancel(), "a receive that had not matched was not canceled")
				_, err := canceled.Wait(r.ctx)
				r.expect(errors.Is(err, job.ErrCanceled), "a canceled receive gave %v", err)
			}
			r.barrier()
			if r.sender() {
				defer r.wait(r.startSend(r.next(), 5, noise(0, mib), job.Standard))
			}
			if r.receiver() {
				for range 2 {
					status, err := r.Probe(r.ctx, job.AnySource, job.AnyTag)
					r.expect(err == nil && status == job.Status{Source: 0, Tag: 5, Size: mib}, "a probe gave %+v and %v", status, err)
				}
				matched := r.startRecv(0, 5, buf)
				r.expect(!matched.Cancel(), "a receive that had matched was canceled")
				r.wait(matched)
				r.expect(bytes.Equal(buf, noise(0, mib)), "wrong data")
			}
		})
	})
}

func TestPipelinesOfDepthOne(t *testing.T) {
	each(t, paths, func(t *testing.T, _ string, p path) {
		p.settings += " pml_ob1_send_pipeline_depth=1 pml_ob1_recv_pipeline_depth=1"
		run(t, p.plan, func(r rank) {
			switch data := noise(0, 8*mib); {
			case r.Size() == 1:
				r.passRound(len(data))
			case r.sender():
				r.send(1, 0, data)
			default:
				r.receive(0, 0, data)
			}
			c := r.Stats()
			if p.singleCopy && r.receiver() {
				r.expect(c.MostPuts == 1, "%d chunks were asked for at once", c.MostPuts)
			} else if !p.singleCopy && r.sender() {
				r.expect(c.MostFragments == 1, "%d fragments were in flight", c.MostFragments)
			}
		})
	})
}

func TestOneBufferIsPinnedOnce(t *testing.T) {
	t.Parallel()
	run(t, plan{ranks: 2, settings: "mpi_leave_pinned=1 pml_ob1_leave_pinned_pipeline=0"}, func(r rank) {
		buf := make([]byte, 32*kib)
		for range 100 {
			if r.sender() {
				r.send(1, 0, buf)
			} else {
				r.wait(r.startRecv(0, 0, buf))
			}
		}
		r.must(rcache.Framework.Use(r.Runtime(), func(cache rcache.Cache) error {
			stats := cache.Stats()
			r.expect(stats.Misses == 1 && stats.Hits == 99, "the cache has %+v", stats)
			return nil
		}))
	})
}

func TestEightSendersLoseNothing(t *testing.T) {
	const count = 400
	sizes := []int{0, 24, 25, 700, 1024, 1025, 9000, 8, 70_000}
	message := func(from, i int) []byte { return noise(from*count+i, sizes[(from+i)%len(sizes)]) }
	each(t, map[string]string{
		"sm": "", "tcp": "btl=self,tcp",
		"small-rings": "btl_sm_ring_size=4KiB btl_sm_single_copy_mechanism=none",
	}, func(t *testing.T, _, settings string) {
		run(t, plan{ranks: 9, settings: settings}, func(r rank) {
			if r.Rank() != 0 {
				for i := range count {
					r.send(0, i, message(r.Rank(), i))
				}
				return
			}
			buf, taken := make([]byte, 70_000), make([]int, r.Size())
			for range 8 * count {
				status, err := r.Recv(r.ctx, job.AnySource, job.AnyTag, buf)
				r.must(err)
				due := taken[status.Source]
				r.expect(status.Tag == due && bytes.Equal(buf[:status.Size], message(status.Source, due)), "got %+v for message %d", status, due)
				taken[status.Source]++
			}
		})
	})
}
