package parallel_test

import (
	"bytes"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/config"
)

const withoutSM = "[btl]\nexclude = [\"sm\"]\n"

// editor returns a collective in which rank 0 saves the settings, and each rank waits for its own reload.
func (r rank) editor() func(text string, inPlace bool) config.Event {
	events := make(chan config.Event, 8)
	r.Runtime().Subscribe(func(event config.Event) { events <- event })
	return func(text string, inPlace bool) config.Event {
		r.barrier()
		if r.Rank() == 0 && inPlace {
			r.must(os.WriteFile(settingsFile, []byte(text), 0o600))
		} else if r.Rank() == 0 {
			r.must(os.WriteFile("saving", []byte(text), 0o600))
			r.must(os.Rename("saving", settingsFile))
		}
		select {
		case event := <-events:
			return event
		case <-r.ctx.Done():
			r.t.Fatalf("rank %d never saw %q", r.Rank(), text)
			return config.Event{}
		}
	}
}

// load sends numbered messages to the next rank, several at a time, and checks those of the
// previous one, until stop is called. That also checks that as many came as were sent.
func (r rank) load() (stop func()) {
	const dataTag, endTag, window = 1, 2, 6
	sizes := []int{8, 2 * mib, 0, 4*kib + 1, 100, 300_000, 64*kib + 1, 1000}
	message := func(i int) []byte { return noise(i, sizes[i%len(sizes)]) }
	var (
		stopping atomic.Bool
		both     sync.WaitGroup
	)
	both.Go(func() {
		var requests []*job.Request
		sent := 0
		for ; !stopping.Load(); sent++ {
			requests = append(requests, r.startSend(r.next(), dataTag, message(sent), job.Standard))
			if len(requests) > window {
				r.wait(requests[0])
				requests = requests[1:]
			}
			if sent%13 == 0 { // the sender of a blocking call shares in a single copy
				sent++
				r.send(r.next(), dataTag, message(sent))
			}
		}
		r.send(r.next(), endTag, job.Bytes([]int64{int64(sent)}))
		for _, request := range requests {
			r.wait(request)
		}
	})
	both.Go(func() {
		for i, buf := 0, make([]byte, 2*mib); ; i++ {
			status, err := r.Recv(r.ctx, r.previous(), job.AnyTag, buf)
			r.must(err)
			if status.Tag == endTag {
				r.expect(bytes.Equal(buf[:status.Size], job.Bytes([]int64{int64(i)})), "%d messages came, and another number went", i)
				return
			}
			r.expect(bytes.Equal(buf[:status.Size], message(i)), "message %d is wrong, with %d bytes", i, status.Size)
		}
	})
	return func() {
		stopping.Store(true)
		both.Wait()
	}
}

// awaitLarge returns once a further large message has begun over a transport.
func (r rank) awaitLarge(transport string) {
	large := func() uint64 {
		sent := r.sent(r.next(), transport)
		return sent.Rendezvous + sent.SingleCopy
	}
	before := large()
	r.until(transport+" carries a large message", func() bool { return large() > before })
}

func TestHundredReroutesUnderLoad(t *testing.T) {
	each(t, map[string]string{"single-copy": "", "fragments": "btl_sm_single_copy_mechanism=none btl_tcp_links=2"}, func(t *testing.T, _, settings string) {
		run(t, plan{ranks: 3, settings: settings}, func(r rank) {
			edit := r.editor()
			stop := r.load()
			for i := range 100 {
				event := edit([]string{withoutSM, "[btl]\n"}[i%2], i%49 == 0)
				r.expect(event.Err == nil && len(event.Changes) == 1, "edit %d gave %+v and %v", i, event.Changes, event.Err)
				r.awaitLarge([]string{"tcp", "sm"}[i%2])
			}
			stop()
		})
	})
}

func TestEditThatCutsAPeerOffIsRejected(t *testing.T) {
	t.Parallel()
	run(t, plan{ranks: 2}, func(r rank) {
		edit := r.editor()
		event := edit("[btl]\ninclude = [\"self\"]\n", false)
		r.expect(event.Err != nil && strings.Contains(event.Err.Error(), "cannot reach rank"), "the edit gave %v", event.Err)
		r.wantCarrier("sm")
		r.must(edit(withoutSM, false).Err)
		r.wantCarrier("tcp")
	})
}

func TestTransportExcludedAtTheStartWaitsForARestart(t *testing.T) {
	t.Parallel()
	run(t, plan{ranks: 2, file: withoutSM}, func(r rank) {
		event := r.editor()("[btl]\n", false)
		r.expect(event.Err == nil && len(event.Changes) == 0 && len(event.Pending) == 1 && event.Pending[0].Name == "btl",
			"the edit gave the changes %+v, the pending %+v and %v", event.Changes, event.Pending, event.Err)
		r.wantCarrier("tcp")
	})
}
