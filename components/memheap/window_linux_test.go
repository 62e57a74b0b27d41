package memheap_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mca/mca/components/memheap"
)

func share(t *testing.T, h memheap.Heap, peers int) memheap.Window {
	t.Helper()
	w, err := h.Share(peers, func() {})
	check(t, err)
	return w
}

func TestClearZeroesExactlyItsRange(t *testing.T) {
	h := newHeap(t, "ptmalloc", "2M")
	block, want := alloc(t, h, 20000), bytes.Repeat([]byte{1}, 20000)
	copy(block, want)
	check(t, h.Clear(block[3:15001]))
	clear(want[3:15001])
	if !bytes.Equal(block, want) {
		t.Error("other bytes than those of the range are zero")
	}
	wantErrors(t, memheap.ErrNotAllocated, h.Clear(want))
}

func TestAttachRefusesWhatIsNotThePeersHeap(t *testing.T) {
	w, peer := share(t, newHeap(t, "buddy", "2M"), 1), share(t, newHeap(t, "buddy", "2M"), 0)
	other, err := os.Open(os.DevNull)
	check(t, err)
	defer other.Close()
	atDescriptor := func(fd any) string {
		fields := strings.Fields(peer.Key())
		fields[1] = fmt.Sprint(fd)
		return strings.Join(fields, " ") + "\n"
	}
	refuses := func(key, words string) {
		t.Helper()
		if _, err := w.Attach(key); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%q gave %v, want %q", key, err, words)
		}
	}
	refuses("junk", "not the key")
	refuses(share(t, newHeap(t, "buddy", "4M"), 0).Key(), "6291456 bytes")
	refuses(atDescriptor(other.Fd()), "not visible")
	refuses(atDescriptor(strings.Fields(w.Key())[1]), "not visible")
	check(t, failure(w.Attach(peer.Key())))
	refuses(peer.Key(), "room for only 1")
}

func TestSegmentMap(t *testing.T) {
	h, other := newHeap(t, "ptmalloc", "4M"), newHeap(t, "ptmalloc", "4M")
	for at, want := range map[[2]int]string{
		{0, 4 * mib}: "user", {4*mib - 1, 1}: "user", {4 * mib, 0}: "private", {4 * mib, 2 * mib}: "private",
		{4*mib - 1, 2}: "", {6 * mib, 0}: "", {-1, 1}: "", {0, -1}: "", {1, math.MaxInt}: "", {math.MinInt, 1}: "",
	} {
		if got, found := h.Segments().Find(at[0], at[1]); got.Name != want || found != (want != "") {
			t.Errorf("%v is in %q, want %q", at, got.Name, want)
		}
	}

	w := share(t, h, 1)
	peer, err := w.Attach(share(t, other, 0).Key())
	check(t, err)
	mine, theirs := alloc(t, h, 100), alloc(t, other, 100)
	copy(theirs[10:], "theirs")
	if got, ok := w.Translate(peer, mine[10:16]); !ok || string(got) != "theirs" || !h.IsSymmetric(mine[10:16]) {
		t.Errorf("the peer's block holds %q (%t)", got, ok)
	}
	private, err := h.PrivateAlloc(8)
	check(t, errors.Join(err, h.Free(mine)))
	for i, b := range [][]byte{private, mine, theirs, make([]byte, 8), nil} {
		if _, ok := w.Translate(peer, b); ok || h.IsSymmetric(b) {
			t.Errorf("slice %d counts as symmetric", i)
		}
	}
}

func TestWindowThatCannotFit(t *testing.T) {
	h := heapWith(t, map[string]string{"memheap_mr_interleave_factor": "1024"})
	for _, peers := range []int{1 << 16, 1 << 40} {
		if _, err := h.Share(peers, func() {}); err == nil || !strings.Contains(err.Error(), "memheap_mr_interleave_factor = 1024") {
			t.Errorf("%d peers gave %v", peers, err)
		}
	}
}

func TestWindowOutlivesItsHeap(t *testing.T) {
	p, peer := mustStart(t), share(t, heapWith(t, nil), 0)
	var own []byte
	w, err := p.heap.Share(1, func() {
		if own[0] != 1 {
			t.Error("closing was called after the heap had gone")
		}
	})
	check(t, err)
	own = w.Own()
	theirs, err := w.Attach(peer.Key())
	check(t, err)
	own[0], theirs[0] = 1, 2
	check(t, p.Close(t.Context()))
	theirs[0]++
	if own[0] != 0 || theirs[0] != 1 || peer.Own()[0] != 2 {
		t.Errorf("after the close: own %d, theirs %d, and at the peer %d", own[0], theirs[0], peer.Own()[0])
	}
	wantErrors(t, memheap.ErrClosed, failure(w.Attach(peer.Key())), p.heap.Clear(own))

	// The window is now unreachable, which gives back its addresses.
	isMapped := func(b []byte) bool {
		_, _, errno := unix.Syscall(unix.SYS_MSYNC, uintptr(unsafe.Pointer(&b[0])), 1, unix.MS_ASYNC)
		return errno == 0
	}
	for limit := time.Now().Add(time.Minute); isMapped(theirs) || isMapped(own); runtime.GC() {
		if time.Now().After(limit) {
			t.Fatal("its addresses are still taken")
		}
	}
}
