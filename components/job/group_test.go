package job_test

import (
	"bytes"
	"context"
	"errors"
	"runtime"
	"slices"
	"testing"

	"github.com/mca/mca/components/job"
)

func TestSendRecvRoundTheRing(t *testing.T) {
	for ranks := 1; ranks <= 9; ranks++ {
		onRanks(t, ranks, func(r rank) {
			next, previous := (r.Rank()+1)%ranks, (r.Rank()+ranks-1)%ranks
			for _, size := range []int{0, 5, large} {
				buf := make([]byte, size+1)
				r.gave(previous, job.MaxTag, size)(r.SendRecv(r.ctx, next, job.MaxTag, pattern(r.Rank(), size), job.AnySource, job.AnyTag, buf))
				r.expect(bytes.Equal(buf[:size], pattern(previous, size)), "%d bytes were damaged", size)
			}
		})
	}
}

func TestFailedSendRecvLeavesNoReceiveBehind(t *testing.T) {
	onRanks(t, 1, func(r rank) {
		for _, size := range []int{1, 1 << 20} { // it is stuck in the receive, then in the send
			ctx, cancel := context.WithCancel(r.ctx)
			result, buf, before := make(chan error), make([]byte, 1), sentBy(r)
			go func() { result <- errorOf(r.SendRecv(ctx, 0, 1, make([]byte, size), 0, 2, buf)) }()
			for sentBy(r) == before {
				r.must(r.ctx.Err())
			}
			cancel()
			err := <-result
			r.expect(errors.Is(err, context.Canceled), "the call did not end with its context")
			r.expect(errors.Is(err, job.ErrOnlySent) == (size == 1), "with %d bytes it gave %v", size, err)
			if size == 1 {
				r.gave(0, 1, 1)(r.Recv(r.ctx, 0, 1, make([]byte, 1)))
			}
			r.must(r.Send(r.ctx, 0, 2, []byte{9}))
			r.gave(0, 2, 1)(r.Recv(r.ctx, 0, 2, make([]byte, 1)))
			r.expect(buf[0] == 0, "the buffer was written after the call")
		}
	})
}

func TestSendRecvHandsOverAMessageThatCameBeforeItsSendFailed(t *testing.T) {
	onRanks(t, 1, func(r rank) {
		for _, reply := range []string{"reply", "reply, and too long"} {
			r.must(r.Send(r.ctx, 0, 2, []byte(reply)))
			ctx, cancel := context.WithCancel(r.ctx)
			go func(before uint64) {
				defer cancel()
				for sentBy(r) == before && r.ctx.Err() == nil {
					runtime.Gosched()
				}
			}(sentBy(r))
			buf := make([]byte, 5)
			status, err := r.SendRecv(ctx, 0, 1, make([]byte, 1<<20), 0, 2, buf)
			r.expect(errors.Is(err, job.ErrOnlyReceived) && !errors.Is(err, context.Canceled), "got %v", err)
			r.expect(errors.Is(err, job.ErrTruncated) == (len(reply) > len(buf)), "got %v", err)
			r.gave(0, 2, len(reply))(status, nil)
			r.expect(string(buf) == "reply", "got %q", buf)
		}
	})
}

func TestNumbersTravelWithoutACopy(t *testing.T) {
	onRanks(t, 2, func(r rank) {
		want := []float32{1.5, -2, 3e20}
		if r.Rank() == 0 {
			r.must(r.Send(r.ctx, 1, 0, job.Bytes(want)))
			r.must(r.Send(r.ctx, 1, 0, job.Bytes([]float32(nil))))
			return
		}
		got := make([]float32, 3)
		r.gave(0, 0, 12)(r.Recv(r.ctx, 0, 0, job.Bytes(got)))
		r.gave(0, 0, 0)(r.Recv(r.ctx, 0, 0, job.Bytes(got)))
		r.expect(slices.Equal(got, want), "got %v", got)
	})
}

func TestTruncation(t *testing.T) {
	onRanks(t, 1, func(r rank) {
		buf := make([]byte, 2)
		status, err := r.SendRecv(r.ctx, 0, 4, []byte("long"), 0, 4, buf)
		r.expect(errors.Is(err, job.ErrTruncated) && status.Size == 4 && string(buf) == "lo", "got %q, %+v, %v", buf, status, err)
	})
}

func TestWrongAddresses(t *testing.T) {
	onRanks(t, 1, func(r rank) {
		for _, c := range []struct {
			rank, tag int
			words     string
		}{{1, 0, "no rank 1 in a group of 1"}, {-2, 0, "no rank -2"}, {0, -2, "no tag -2"}, {-1, 0, "wildcard"}, {0, -1, "wildcard"}} {
			r.refused(r.Send(r.ctx, c.rank, c.tag, nil), c.words)
			r.refused(r.SendMode(r.ctx, c.rank, c.tag, nil, job.Buffered), c.words)
			r.refused(errorOf(r.StartSend(r.ctx, c.rank, c.tag, nil, job.Standard)), c.words)
			r.refused(errorOf(r.SendRecv(r.ctx, c.rank, c.tag, nil, 0, 0, nil)), c.words)
			if c.words == "wildcard" {
				continue
			}
			r.refused(errorOf(r.Recv(r.ctx, c.rank, c.tag, nil)), c.words)
			r.refused(errorOf(r.StartRecv(r.ctx, c.rank, c.tag, nil)), c.words)
			r.refused(errorOf(r.SendRecv(r.ctx, 0, 0, nil, c.rank, c.tag, nil)), c.words)
			r.refused(errorOf(r.Probe(r.ctx, c.rank, c.tag)), c.words)
			r.refused(errorOf(r.Claim(r.ctx, c.rank, c.tag)), c.words)
		}
		buf := make([]byte, 3)
		r.refused(errorOf(r.SendRecv(r.ctx, 0, 0, buf[:2], 0, 0, buf[1:])), "overlap")
		r.gave(0, 0, 1)(r.SendRecv(r.ctx, 0, 0, buf[:1], 0, 0, buf[1:]))
	})
}

func TestModes(t *testing.T) {
	onRanks(t, 1, func(r rank) {
		buf := make([]byte, 1<<20)
		synchronous, err := r.StartSend(r.ctx, 0, 1, []byte{1}, job.Synchronous)
		r.must(err)
		r.gave(0, 1, 1)(r.Probe(r.ctx, 0, 1))
		r.expect(!synchronous.Done(), "a synchronous send was done before its receive")
		r.gave(0, 1, 1)(r.Recv(r.ctx, 0, 1, buf))
		r.gave(0, 1, 1)(synchronous.Wait(r.ctx))

		data := pattern(1, len(buf))
		r.must(r.SendMode(r.ctx, 0, 2, data, job.Buffered))
		clear(data)
		r.expect(errors.Is(r.SendMode(r.ctx, 0, 2, data, job.Buffered), job.ErrBufferFull), "a second copy found room")
		r.gave(0, 2, len(buf))(r.Recv(r.ctx, 0, 2, buf))
		r.expect(bytes.Equal(buf, pattern(1, len(buf))), "a buffered send made no copy")

		posted, err := r.StartRecv(r.ctx, 0, 3, buf)
		r.must(err)
		r.must(r.SendMode(r.ctx, 0, 3, data, job.Ready))
		r.gave(0, 3, len(buf))(posted.Wait(r.ctx))
	}, "pml_ob1_buffer_size=1.5m")
}

func TestPersistentRequests(t *testing.T) {
	onRanks(t, 2, func(r rank) {
		out, in := make([]int, 1), make([]int, 1)
		other := 1 - r.Rank()
		send, receive := r.PrepareSend(other, 5, job.Bytes(out), job.Standard), r.PrepareRecv(other, 5, job.Bytes(in))
		r.refused(errorOf(receive.Wait(r.ctx)), "not been started")
		r.expect(receive.Done() && !receive.Cancel(), "a new request is under way")

		r.must(receive.Start(r.ctx))
		r.refused(receive.Start(r.ctx), "still under way")
		r.expect(receive.Cancel(), "an unmatched receive was not canceled")
		r.expect(errors.Is(errorOf(receive.Wait(r.ctx)), job.ErrCanceled), "a canceled receive has another result")
		r.must(r.Barrier(r.ctx))

		for round := range 5 {
			out[0] = 10*round + r.Rank()
			r.must(receive.Start(r.ctx))
			r.must(send.Start(r.ctx))
			r.gave(r.Rank(), 5, len(job.Bytes(out)))(send.Wait(r.ctx))
			r.gave(other, 5, len(job.Bytes(in)))(receive.Wait(r.ctx))
			r.expect(in[0] == 10*round+other, "round %d brought %d", round, in[0])
		}
	})
}

func TestProbeAndClaimInASubgroup(t *testing.T) {
	onRanks(t, 2, func(r rank) {
		reversed, err := r.Split(r.ctx, 0, -r.Rank())
		r.must(err)
		if reversed.Rank() == 0 {
			r.must(reversed.Send(r.ctx, 1, 7, []byte("one")))
			r.must(reversed.Send(r.ctx, 1, 8, []byte("three")))
			r.must(r.Barrier(r.ctx))
			return
		}
		r.gave(0, 8, 5)(reversed.Probe(r.ctx, job.AnySource, 8))
		first, err := reversed.Claim(r.ctx, job.AnySource, job.AnyTag)
		r.must(err)
		r.gave(0, 7, 3)(first.Status(), nil)
		_, found, err := reversed.TryProbe(r.ctx, 0, 7)
		r.expect(!found && err == nil, "a probe for a claimed message gave %v, %v", found, err)
		_, found, err = r.TryClaim(r.ctx, job.AnySource, job.AnyTag)
		r.expect(!found && err == nil, "a claim in another group gave %v, %v", found, err)
		status, found, err := reversed.TryProbe(r.ctx, 0, job.AnyTag)
		r.expect(found, "a probe missed a message")
		r.gave(0, 8, 5)(status, err)
		second, _, err := reversed.TryClaim(r.ctx, 0, 8)
		r.must(err)
		buf := make([]byte, 8)
		r.gave(0, 8, 5)(second.Recv(r.ctx, buf[3:]))
		r.gave(0, 7, 3)(first.Recv(r.ctx, buf))
		r.expect(string(buf) == "onethree", "got %q", buf)
		r.must(r.Barrier(r.ctx))
	})
}

func TestSplit(t *testing.T) {
	onRanks(t, 8, func(r rank) {
		color := []int{5, 0, 5, -1, 0, 5, 9, 5}[r.Rank()]
		g, err := r.Split(r.ctx, color, []int{2, 0, 1, 0, 0, 1, 0, -4}[r.Rank()])
		r.must(err)
		if color < 0 {
			r.expect(g == nil, "a negative color gave a group")
			return
		}
		want := map[int][]int{0: {1, 4}, 5: {7, 2, 5, 0}, 9: {6}}[color]
		members := make([]int, g.Size())
		r.must(g.AllGather(r.ctx, job.Bytes([]int{r.Rank()}), job.Bytes(members)))
		r.expect(slices.Equal(members, want) && want[g.Rank()] == r.Rank(), "is %d of %v, want %v", g.Rank(), members, want)

		half, err := g.Split(r.ctx, g.Rank()/2, 0)
		r.must(err)
		partner := half.Size() - 1 - half.Rank()
		r.gave(partner, 0, 1)(half.SendRecv(r.ctx, partner, 0, []byte{byte(r.Rank())}, job.AnySource, 0, job.Bytes(members)[:1]))
		got := int(job.Bytes(members)[0])
		r.expect(got == want[g.Rank()/2*2+partner], "heard from %d", got)
	})
}

func TestGroupsOfTheSameRanksStayApart(t *testing.T) {
	onRanks(t, 1, func(r rank) {
		groups := []*job.Group{r.Group}
		for _, parent := range []int{0, 0, 1, 2} {
			g, err := groups[parent].Split(r.ctx, 0, 0)
			r.must(err)
			groups = append(groups, g)
		}
		for i, g := range groups {
			r.must(g.Send(r.ctx, 0, i, nil))
		}
		for i, g := range slices.Backward(groups) {
			r.gave(0, i, 0)(g.Recv(r.ctx, job.AnySource, job.AnyTag, nil))
		}
	})
}

func TestSendAndRecvAllocateNothing(t *testing.T) {
	onRanks(t, 1, func(r rank) {
		values := make([]int64, 1)
		allocations := testing.AllocsPerRun(1000, func() {
			if err := errors.Join(r.Send(r.ctx, 0, 0, job.Bytes(values)), errorOf(r.Recv(r.ctx, 0, 0, job.Bytes(values)))); err != nil {
				t.Fatal(err)
			}
		})
		r.expect(allocations == 0, "%v allocations for each message", allocations)
	})
}
