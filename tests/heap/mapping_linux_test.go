package heap_test

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/components/memheap"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/tests/need"
)

func TestWhenPeersAreAttached(t *testing.T) {
	withModexOnAndOff(t, setup{ranks: 4}, func(t *testing.T, s setup, modex bool) {
		s.run(t, func(r rank) {
			r.barrier()
			r.expect(len(r.heaps()) == 0, "a heap is mapped before the first allocation")
			a, b := alloc[int64](r, 10*mib), alloc[int64](r, 1)
			r.expect(!slices.ContainsFunc(r.heaps(), func(m mapping) bool { return m.resident }), "an untouched heap takes memory")
			for accessed := range r.Size() {
				var users sync.WaitGroup
				for _, array := range []*job.Array[int64]{a, b, a, b} {
					users.Go(func() {
						err := errorOf(job.Add(array, (r.Rank()+accessed)%r.Size(), 0, 1))
						r.expect(err == nil, "%v", err)
					})
				}
				users.Wait()
				want := accessed
				if modex {
					want = r.Size() - 1
				}
				peers := len(r.peers(address(local(r, a))))
				r.expect(peers == want, "%d peers are attached after accesses to %d, want %d", peers, accessed, want)
				for distance := 1; distance < r.Size(); distance++ {
					asked, wantAsked := r.activeFrames((r.Rank()+distance)%r.Size()), 0
					if !modex && distance <= accessed {
						wantAsked = 1
					}
					r.expect(asked == wantAsked, "after accesses to %d, the rank %d ahead was asked for its key %d times", accessed, distance, asked)
				}
			}
			r.barrier()
			r.expect(local(r, b)[0] == 8, "the adds came to %d", local(r, b)[0])
		})
	})
}

func TestRanksMayDifferInModex(t *testing.T) {
	setup{ranks: 2, ofRank1: "shmalloc_use_modex=false"}.run(t, func(r rank) {
		r.must(alloc[byte](r, 1).Put(r.next(), 0, []byte{1}))
		r.expect(r.activeFrames(r.next()) == r.Rank(), "it asked for the key %d times", r.activeFrames(r.next()))
	})
}

func TestNoComponentInCommon(t *testing.T) {
	setup{ranks: 2, settings: "onesided=sm", ofRank1: "onesided=messages"}.run(t, func(r rank) {
		r.refused(errorOf(job.Alloc[byte](r.ctx, r.Job, 1)), job.ErrUnreachable, "that rank lacks it")
	})
}

// A rank with process IDs of its own cannot open the others' heaps, nor they its.
func TestHeapThatCannotBeMappedIsReachedByMessages(t *testing.T) {
	ownProcessIDs := func(t *testing.T) []string {
		need.Root(t)
		unshare := []string{need.Program(t, "unshare"), "--pid", "--fork", "--kill-child", "--mount-proc"}
		if out, err := exec.Command(unshare[0], append(unshare[1:], "true")...).CombinedOutput(); err != nil {
			need.Missing(t, "process ID namespaces cannot be made here: "+string(out))
		}
		return unshare
	}
	setup{ranks: 2, settings: "btl=self,tcp", wrapper: ownProcessIDs}.run(t, func(r rank) {
		a := alloc[byte](r, 1)
		r.must(a.Put(r.next(), 0, []byte{7}))
		r.barrier()
		r.expect(local(r, a)[0] == 7 && r.activeFrames(r.next()) > 0, "the put did not come by a message")
	})
}

func TestInterleaveFactorSpacesTheMappings(t *testing.T) {
	for settings, distance := range map[string]int{
		"memheap_base_size=2M":                                2 * gib,
		"memheap_mr_interleave_factor=5":                      5 * gib,
		"memheap_mr_interleave_factor=0":                      258 * mib,
		"memheap_mr_interleave_factor=1 memheap_base_size=3G": 4 * gib,
	} {
		t.Run(settings, func(t *testing.T) {
			setup{ranks: 3, settings: settings}.run(t, func(r rank) {
				peers := r.peers(address(local(r, alloc[byte](r, 1))))
				isOwn := func(m mapping) bool { return m.start == peers[0].start-distance }
				r.expect(len(peers) == 2 && peers[1].start-peers[0].start == distance && slices.ContainsFunc(r.heaps(), isOwn),
					"heaps lie at %v, want them %d apart", r.heaps(), distance)
			})
		})
	}
}

func TestOpenOpenCloseLeavesTheHeapUsable(t *testing.T) {
	edition := config.New("library_user_edition", 1, "reopens the library")
	closed := make(chan struct{}, 2)
	library := framework.NewOne[int]("library", "needs the heap").
		Component("user", 1, func(_ context.Context, h *framework.Host) (int, error) {
			h.OnClose(func(context.Context) error { closed <- struct{}{}; return nil })
			return 0, errorOf(memheap.Framework.From(h))
		}).Params(edition).Needs(memheap.Framework)
	setup{ranks: 2, more: []*framework.Component{library}}.run(t, func(r rank) {
		a := alloc[int](r, 1)
		r.must(r.Runtime().Set(r.ctx, edition.Name(), "2"))
		<-closed
		r.must(r.Runtime().Require(r.ctx, memheap.Framework))
		r.must(a.Put(r.next(), 0, []int{7}))
		r.expect(alloc[int](r, 1).Offset() == 8 && local(r, a)[0] == 7, "the heap did not survive")
	})
}

func TestFirstAccessToARankThatHasLeft(t *testing.T) {
	setup{ranks: 2, settings: "shmalloc_use_modex=false"}.run(t, func(r rank) {
		a, pid := alloc[byte](r, 1), []int{unix.Getpid()}
		r.must(r.Broadcast(r.ctx, 1, job.Bytes(pid)))
		if r.Rank() == 1 {
			r.must(r.Leave(r.ctx))
			return
		}
		if process, err := unix.PidfdOpen(pid[0], 0); err == nil {
			for err = unix.EINTR; err == unix.EINTR; {
				_, err = unix.Poll([]unix.PollFd{{Fd: int32(process), Events: unix.POLLIN}}, -1)
			}
		}
		r.refused(a.Put(1, 0, []byte{1}), job.ErrLeft, "rank 1")
		r.must(r.Leave(r.ctx))
	})
}

func TestLocalRefusesAnArrayThatItCannotGuard(t *testing.T) {
	text, _ := os.ReadFile("/proc/sys/vm/max_map_count")
	mapCount, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || mapCount > 100_000 {
		t.Skipf("vm.max_map_count is %q, which takes too long to reach", text)
	}
	setup{ranks: 2}.run(t, func(r rank) {
		first := alloc[int64](r, 1)
		r.must(memheap.Framework.Use(r.Runtime(), func(h memheap.Heap) error {
			for range mapCount / 3 {
				r.must(errorOf(h.Alloc(8)))
			}
			return nil
		}))
		last := alloc[int64](r, 1)
		r.refused(errorOf(last.Local()), job.ErrNoSpace, "vm.max_map_count")
		r.must(last.Put(r.next(), 0, []int64{7}))
		r.must(first.Free(r.ctx))
		last, err := last.Realloc(r.ctx, 2)
		r.must(err)
		r.expect(local(r, last)[0] == 7, "the array lost what was put into it")
	})
}
