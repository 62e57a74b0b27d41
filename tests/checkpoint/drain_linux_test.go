package checkpoint_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/mca/mca/components/job"
)

// onEveryPath runs a test over each transport, and with every message a rendezvous.
func onEveryPath(t *testing.T, ranks int, test func(s site, setting string)) {
	for _, setting := range []string{"btl=self,sm", "btl=self,tcp", "pml_ob1_eager_limit=0"} {
		t.Run(setting, func(t *testing.T) { test(newSite(t, ranks), setting) })
	}
}

func (r rank) post(to, tag int, text string) {
	r.must(r.SendMode(r.ctx, to, tag, []byte(text), job.Buffered))
}

var tenSentFourReceived = newRole(func(r rank) {
	c := r.open()
	numbers := func(from, to int) {
		for i := from; i < to; i++ {
			if r.Rank() == 0 {
				r.post(1, 0, strconv.Itoa(i))
			} else {
				r.receives(0, 0, strconv.Itoa(i))
			}
		}
	}
	r.must(c.Save(r.ctx, noState))
	before := []int{10, 4}[r.Rank()]
	numbers(0, before)
	r.must(c.Save(r.ctx, noState))
	numbers(before, 15)
	r.nothingWaits()
})

func TestExactlyWhatIsInTransitIsDrained(t *testing.T) {
	onEveryPath(t, 2, func(s site, setting string) {
		s.run(tenSentFourReceived, setting, "crcp_bkmrk_verbose=1").
			has(3, "drained=0 for=checkpoint").has(1, "drained=6 for=checkpoint rank=1")
	})
}

var large = strings.Repeat("0123456789abcdefg", 200_000)

var unmatchedSends = newRole(func(r rank) {
	c := r.open()
	if r.Rank() == 0 {
		r.send(1, 1, large)
		r.must(r.SendMode(r.ctx, 1, 2, []byte("synchronous"), job.Synchronous))
		started := must(r.StartSend(r.ctx, 1, 3, []byte(large), job.Synchronous))
		r.must(c.Save(r.ctx, noState))
		r.expect(started.Done(), "a drained send is not done")
	} else {
		r.must(c.Save(r.ctx, noState))
		r.receives(0, 3, large)
		r.receives(0, job.AnyTag, large)
		r.receives(0, job.AnyTag, "synchronous")
	}
	r.nothingWaits()
})

func TestSendsWithoutAReceiveDoNotHang(t *testing.T) {
	onEveryPath(t, 2, func(s site, setting string) { s.run(unmatchedSends, setting) })
	newSite(t, 2).run(unmatchedSends, "pml_ob1_free_list_max=1", "pml_ob1_eager_limit=0")
}

var wildcards = newRole(func(r rank) {
	c := r.open()
	if !must(c.Restore(r.ctx, ignoreState)) {
		if r.Rank() > 0 {
			for tag := range 3 {
				r.post(0, 10*r.Rank()+tag, strings.Repeat("x", 4+tag))
			}
		}
		r.must(c.Save(r.ctx, noState))
	}
	if r.Rank() == 0 {
		is := func(got job.Status, source, tag, size int) {
			r.expect(got == job.Status{Source: source, Tag: tag, Size: size}, "got %+v, want tag %d", got, tag)
		}
		buf := make([]byte, 8)
		is(must(r.Probe(r.ctx, job.AnySource, 21)), 2, 21, 5)
		is(must(r.Probe(r.ctx, 1, job.AnyTag)), 1, 10, 4)
		is(must(r.Recv(r.ctx, job.AnySource, 21, buf)), 2, 21, 5)
		is(must(must(r.StartRecv(r.ctx, 2, job.AnyTag, buf)).Wait(r.ctx)), 2, 20, 4)
		is(must(must(r.Claim(r.ctx, 2, job.AnyTag)).Recv(r.ctx, buf)), 2, 22, 6)
		clear(buf)
		status, err := r.Recv(r.ctx, job.AnySource, job.AnyTag, buf[:2])
		is(status, 1, 10, 4)
		r.expect(errors.Is(err, job.ErrTruncated) && string(buf[:3]) == "xx\x00", "a short buffer got %q and %v", buf, err)
		r.receives(1, 12, "xxxxxx")
		r.receives(1, 11, "xxxxx")
	}
	r.nothingWaits()
	r.must(c.Save(r.ctx, noState)) // the counts still agree
})

func TestProbesAndWildcardsSeeDrainedMessages(t *testing.T) {
	s := newSite(t, 3)
	s.run(wildcards)
	if err := os.RemoveAll(s.path(2, "")); err != nil {
		t.Fatal(err)
	}
	s.run(wildcards, "crcp_bkmrk_verbose=1").has(0, "drained=6")
}

// ring passes a value on in the whole job, and another in a group. It stops with both in transit.
var ring = newRole(func(r rank) {
	groups := []*job.Group{r.Group, must(r.Split(r.ctx, r.Rank()%2, -r.Rank()))}
	state := []uint64{0, uint64(r.Rank())}
	step, value := &state[0], &state[1]
	pass := func() {
		for i, g := range groups {
			r.must(g.Send(r.ctx, (g.Rank()+1)%g.Size(), 0, job.Bytes([]uint64{*value + uint64(i)})))
		}
	}
	c := r.open()
	if !must(c.Restore(r.ctx, func(from io.Reader) error { return errorOf(io.ReadFull(from, job.Bytes(state))) })) {
		pass()
	}
	fmt.Println("from step", *step)
	for *step < 50 {
		for _, g := range groups {
			got := []uint64{0}
			must(g.Recv(r.ctx, job.AnySource, 0, job.Bytes(got)))
			*value = *value*31 + got[0]
		}
		*step++
		pass()
		if fmt.Sprint(*step) == os.Getenv("STOP") {
			r.must(c.Save(r.ctx, func(to io.Writer) error { return errorOf(to.Write(job.Bytes(state))) }))
			return
		}
	}
	for _, g := range groups {
		must(g.Recv(r.ctx, job.AnySource, 0, make([]byte, 8)))
	}
	r.must(job.AllReduce(r.ctx, r.Group, state, state, job.Sum))
	fmt.Println("result", *value)
})

func errorOf[T any](_ T, err error) error { return err }

func TestRingResumesOverAnotherTransport(t *testing.T) {
	_, result, _ := strings.Cut(newSite(t, 3).run(ring).text, "result")
	result, _, _ = strings.Cut(result, "\n")
	s := newSite(t, 3)
	s.run(ring, "STOP=20", "btl=self,sm").all("from step 0")
	s.run(ring, "STOP=30", "btl=self,tcp").all("from step 20")
	s.run(ring, "btl=self,sm").all("from step 30").all("result" + result + "\n")
	s.ranks = 2
	s.do("").all("job of size 3, and this job has size 2")
	s.holds(1, 2)
}

var twoCheckpoints = newRole(func(r rank) {
	c := r.open()
	if !must(c.Restore(r.ctx, ignoreState)) {
		for _, text := range []string{"first", "second"} {
			for to := range r.Size() {
				r.post(to, 0, text)
			}
			r.must(c.Save(r.ctx, noState))
		}
	}
	r.must(c.Save(r.ctx, noState))
	for from := range r.Size() {
		r.receives(from, 0, "first")
		r.receives(from, 0, "second")
	}
	r.nothingWaits()
})

func TestTwoCheckpointsNeitherLoseNorRepeat(t *testing.T) {
	onEveryPath(t, 2, func(s site, setting string) {
		s.run(twoCheckpoints, setting)
		s.run(twoCheckpoints, setting)
	})
	newSite(t, 1).run(twoCheckpoints)
}

var openReceive = newRole(func(r rank) {
	c := r.open()
	refused := func() {
		err := c.Save(r.ctx, noState)
		r.expect(errors.Is(err, job.ErrOpenReceive) && strings.Contains(err.Error(), "on rank 1"), "got %v", err)
	}
	switch r.Rank() {
	case 0:
		r.send(1, 2, large) // stuck until rank 1 is back from its refusals
		refused()
		refused()
		r.send(1, 1, "late")
	case 1:
		request := must(r.StartRecv(r.ctx, 0, 1, make([]byte, 4)))
		refused()
		refused()
		r.receives(0, 2, large)
		must(request.Wait(r.ctx))
	default:
		refused()
		refused()
	}
	r.must(c.Save(r.ctx, noState))
	r.nothingWaits()
})

func TestAnOpenReceiveRefusesOnAllRanks(t *testing.T) {
	onEveryPath(t, 3, func(s site, setting string) {
		s.run(openReceive, setting)
		s.holds(1)
	})
}

// busy saves while other goroutines send, probe and receive.
var busy = newRole(func(r rank) {
	const messages = 3000
	c := r.open()
	var traffic errgroup.Group
	traffic.Go(func() error {
		for i := range messages {
			r.post(1-r.Rank(), 0, strconv.Itoa(i))
		}
		return nil
	})
	traffic.Go(func() error {
		for i := range messages {
			if i%50 != 0 {
				must(r.Probe(r.ctx, 1-r.Rank(), 0))
			}
			r.receives(1-r.Rank(), 0, strconv.Itoa(i))
		}
		return nil
	})
	for range 20 {
		err := c.Save(r.ctx, noState)
		r.expect(err == nil || errors.Is(err, job.ErrOpenReceive), "%v", err)
	}
	r.must(traffic.Wait())
	r.must(c.Save(r.ctx, noState))
	r.nothingWaits()
})

func TestTrafficOfOtherGoroutinesSurvives(t *testing.T) {
	onEveryPath(t, 2, func(s site, setting string) { s.run(busy, setting) })
}

var misuse = newRole(func(r rank) {
	c := r.open()
	refused := func(err error, words string) {
		r.expect(err != nil && strings.Contains(err.Error(), words), "got %v, want %q", err, words)
	}
	ended, cancel := context.WithCancel(r.ctx)
	cancel()
	refused(c.Save(ended, noState), "canceled")
	if r.Rank() == 0 {
		refused(c.Save(r.ctx, noState), "different calls")
	} else {
		refused(errorOf(c.Restore(r.ctx, ignoreState)), "different calls")
	}
	refused(errorOf(r.OpenCheckpoints(r.ctx, "")), "no name")
	refused(errorOf(r.OpenCheckpoints(r.ctx, os.Getenv("FOLDER")+strconv.Itoa(r.Rank()))), "must share")

	r.send(1-r.Rank(), 0, "kept")
	refused(errorOf(c.Restore(r.ctx, ignoreState)), "has not been received")
	r.must(c.Save(r.ctx, noState))
	r.receives(1-r.Rank(), 0, "kept")
	refused(errorOf(c.Restore(r.ctx, func(io.Reader) error { return []error{nil, io.ErrNoProgress}[r.Rank()] })), "on rank 1: "+io.ErrNoProgress.Error())
	r.nothingWaits()

	r.expect(must(c.Restore(r.ctx, ignoreState)), "found nothing")
	r.must(c.Save(r.ctx, noState)) // or Leave would report the restored message
	r.must(r.Leave(r.ctx))
	refused(errorOf(r.Recv(r.ctx, 1-r.Rank(), 0, make([]byte, 4))), "has left")
	refused(c.Save(r.ctx, noState), "has left")
})

func TestMisuseIsAnErrorOnAllRanks(t *testing.T) { newSite(t, 2).run(misuse) }
