package rb

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unsafe"
	"weak"

	"github.com/rs/zerolog"
	"golang.org/x/sys/unix"

	"github.com/mca/mca/components/rcache"
	"github.com/mca/mca/components/rcache/rb/internal/pin"
)

// These tests read the kernel's count for the whole process, so none is parallel.

var (
	roomy = limits{256, 1 << 30}
	vmLck = regexp.MustCompile(`VmLck:\s+(\d+) kB`)
)

func wantLocked(t *testing.T, pages int) {
	t.Helper()
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		t.Fatal(err)
	}
	kib, err := strconv.Atoi(string(vmLck.FindSubmatch(status)[1]))
	if got := kib * 1024 / page; err != nil || got != pages {
		t.Fatalf("%d pages are locked, want %d (%v)", got, pages, err)
	}
}

// lockingCache also checks that the test leaves nothing locked.
func lockingCache(t *testing.T, l limits) *cache {
	locker, _ := pin.Process()
	c := &cache{locker: locker, logger: silent, limits: l}
	t.Cleanup(func() { wantLocked(t, 0) })
	t.Cleanup(c.close)
	return c
}

func pages(memory []byte, from, to int) []byte { return memory[from*page : to*page] }

func register(t *testing.T, c rcache.Cache, buf []byte) rcache.Registration {
	t.Helper()
	r, err := c.Register(buf)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func wantFound(t *testing.T, c rcache.Cache, buf []byte, entries int) {
	t.Helper()
	found, err := c.Find(buf)
	if err != nil || len(found) != entries {
		t.Fatalf("found %d entries, want %d (%v)", len(found), entries, err)
	}
	for _, r := range found {
		r.Release()
	}
}

func TestPartOfABufferAndNeighboursOnAPagePinOnce(t *testing.T) {
	c, memory := lockingCache(t, roomy), alignedPages(4)
	register(t, c, pages(memory, 0, 3)).Release()
	register(t, c, memory[page+1:page+9]).Release()
	last := pages(memory, 3, 4)
	register(t, c, last[:10])
	register(t, c, last[100:110])
	if s := c.Stats(); s.Misses != 2 || s.Hits != 2 || s.Entries != 2 {
		t.Errorf("want two misses, hits and entries: %+v", s)
	}
	wantLocked(t, 4)
}

func TestLeastRecentlyUsedGoesFirst(t *testing.T) {
	c, memory := lockingCache(t, limits{2, 1 << 30}), alignedPages(7)
	first, second, third := pages(memory, 0, 1), pages(memory, 1, 3), pages(memory, 3, 7)
	register(t, c, first).Release()
	register(t, c, second).Release()
	wantFound(t, c, first, 1)
	register(t, c, third).Release()
	wantLocked(t, 5)
	wantFound(t, c, second, 0)
	wantFound(t, c, memory, 2)
}

func TestByteLimit(t *testing.T) {
	c, memory := lockingCache(t, limits{256, 4 * page}), alignedPages(9)
	register(t, c, pages(memory, 0, 2)).Release()
	register(t, c, pages(memory, 2, 4)).Release()
	wantFound(t, c, pages(memory, 0, 2), 0)
	for _, n := range []int{4, 5} {
		r := register(t, c, pages(memory, 4, 4+n))
		wantLocked(t, 2+n)
		r.Release()
		wantLocked(t, 2)
		wantFound(t, c, pages(memory, 2, 4), 1)
	}
}

func TestEvictedWhileHeld(t *testing.T) {
	c, memory := lockingCache(t, limits{1, 1 << 30}), alignedPages(6)
	held := register(t, c, pages(memory, 0, 2))
	register(t, c, pages(memory, 5, 6)).Release()
	wantFound(t, c, pages(memory, 0, 2), 0)
	wantLocked(t, 3)
	register(t, c, pages(memory, 1, 4)).Release()
	wantLocked(t, 4)
	if !held.Pinned() {
		t.Error("eviction unpinned a held entry")
	}
	held.Release()
	wantLocked(t, 3) // page 1 belongs to the newer entry too
}

func TestPersistentEntry(t *testing.T) {
	c, memory := lockingCache(t, limits{2, 1 << 30}), alignedPages(12)
	r, err := c.RegisterPersistent(pages(memory, 0, 3))
	if err != nil {
		t.Fatal(err)
	}
	r.Release()
	for i := range 1000 {
		from := 2 + i%5*2 // the first of each five overlaps it
		register(t, c, pages(memory, from, from+2)).Release()
	}
	wantFound(t, c, memory[:1], 1)
	wantLocked(t, 3+4)
	c.Invalidate(memory[page : page+1])
	wantFound(t, c, memory[:1], 0)
	wantLocked(t, 4)
}

func TestCachesShareAPage(t *testing.T) {
	one, other, memory := lockingCache(t, roomy), lockingCache(t, roomy), alignedPages(3)
	held := register(t, one, pages(memory, 0, 2))
	register(t, other, pages(memory, 1, 3))
	one.close()
	wantLocked(t, 2)
	if held.Pinned() {
		t.Error("a hold on a closed cache claims to be pinned")
	}
	held.Release()
	wantLocked(t, 2)
}

func TestConcurrentUseLeavesNothingLocked(t *testing.T) {
	c, memory := lockingCache(t, limits{4, 10 * page}), alignedPages(16)
	var users sync.WaitGroup
	for seed := range uint64(4) {
		users.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for i := range 500 {
				buf := memory[random.IntN(12*page):][:1+random.IntN(4*page)]
				r, err := c.Register(buf)
				if err != nil || !r.Pinned() {
					t.Errorf("not pinned: %v", err)
					return
				}
				if i%7 == 0 {
					c.Invalidate(buf)
				}
				r.Release()
			}
		})
	}
	users.Wait()
	wantLocked(t, c.Stats().Bytes/page)
}

// limitLocking holds even root to a limit. Capabilities belong to the thread,
// which stays locked and so ends with the test.
func limitLocking(t *testing.T, pages int) {
	runtime.LockOSThread()
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var capabilities [2]unix.CapUserData
	var old unix.Rlimit
	if err := errors.Join(unix.Capget(&header, &capabilities[0]), unix.Getrlimit(unix.RLIMIT_MEMLOCK, &old)); err != nil {
		t.Fatal(err)
	}
	capabilities[0].Effective &^= 1 << unix.CAP_IPC_LOCK
	lowered := unix.Rlimit{Cur: uint64(pages * page), Max: old.Max}
	if err := errors.Join(unix.Capset(&header, &capabilities[0]), unix.Setrlimit(unix.RLIMIT_MEMLOCK, &lowered)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := unix.Setrlimit(unix.RLIMIT_MEMLOCK, &old); err != nil {
			t.Error(err)
		}
	})
}

func TestSystemLimitEvictsIdleEntriesThenLeavesUnpinned(t *testing.T) {
	limitLocking(t, 6)
	c, memory := lockingCache(t, roomy), alignedPages(16)
	var log bytes.Buffer
	c.logger = new(zerolog.New(&log).Level(zerolog.WarnLevel))

	register(t, c, pages(memory, 0, 2))
	register(t, c, pages(memory, 2, 4)).Release()
	register(t, c, pages(memory, 4, 6)).Release()
	if !register(t, c, pages(memory, 6, 8)).Pinned() || log.Len() > 0 {
		t.Fatalf("an idle entry should have made room: %s", &log)
	}
	wantFound(t, c, pages(memory, 2, 4), 0)
	wantFound(t, c, memory, 3)

	if register(t, c, pages(memory, 8, 15)).Pinned() {
		t.Error("pinned more than the limit")
	}
	wantFound(t, c, memory, 3) // nothing is given up for what could never fit

	if register(t, c, pages(memory, 8, 11)).Pinned() {
		t.Error("pinned more than the held entries leave room for")
	}
	wantFound(t, c, memory, 2)
	wantLocked(t, 4)
	if c.Stats().Refusals != 2 || strings.Count(log.String(), "ulimit -l") != 1 {
		t.Errorf("want two refusals and one warning: %+v\n%s", c.Stats(), &log)
	}
}

func TestLockThatFailsPartWayIsUndone(t *testing.T) {
	c := lockingCache(t, roomy)
	memory, err := unix.Mmap(-1, 0, 3*page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		t.Fatal(err)
	}
	register(t, c, pages(memory, 0, 1))
	if err := unix.Mprotect(pages(memory, 2, 3), unix.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	if register(t, c, memory).Pinned() {
		t.Error("pinned a page that cannot be read")
	}
	wantLocked(t, 1)
	c.close()
	if err := unix.Munmap(memory); err != nil {
		t.Error(err)
	}
}

func TestOnlyHeldAndPersistentEntriesKeepTheirBuffersAlive(t *testing.T) {
	for name, part := range map[string]func([]byte) []byte{
		"start":   func(b []byte) []byte { return b[:64] },
		"end":     func(b []byte) []byte { return b[len(b)-64:] },
		"clipped": func(b []byte) []byte { return b[:64:64] },
	} {
		t.Run(name, func(t *testing.T) {
			c, buf, other := lockingCache(t, roomy), make([]byte, 1<<20), make([]byte, 1<<20)
			cachedBuffer, persistentBuffer := weak.Make(&buf[0]), weak.Make(&other[0])
			register(t, c, part(buf)).Release()
			again := register(t, c, part(buf))
			kept, err := c.RegisterPersistent(part(other))
			if err != nil {
				t.Fatal(err)
			}
			kept.Release()
			runtime.GC()
			if cachedBuffer.Value() == nil || persistentBuffer.Value() == nil {
				t.Fatal("a buffer in use was collected")
			}
			again.Release()
			c.Invalidate(part(unsafe.Slice(persistentBuffer.Value(), 1<<20)))
			runtime.GC()
			if cachedBuffer.Value() != nil || persistentBuffer.Value() != nil {
				t.Error("the cache keeps a buffer alive that nobody uses")
			}
			runtime.KeepAlive(again)
			runtime.KeepAlive(kept)
		})
	}
}

func TestEntryOfACollectedBufferServesNoOther(t *testing.T) {
	c, memory := lockingCache(t, roomy), alignedPages(2)
	for _, buf := range [][]byte{pages(memory, 0, 1), pages(memory, 1, 2)} {
		r := register(t, c, buf)
		r.(*hold).entry.buffer = referTo(make([]byte, page)) // as if memory had taken this one's address
		r.Release()
	}
	runtime.GC()
	wantFound(t, c, pages(memory, 0, 1), 0)
	register(t, c, pages(memory, 1, 2))
	if s := c.Stats(); s.Hits != 0 || s.Entries != 1 {
		t.Errorf("want no hit and one entry: %+v", s)
	}
	wantLocked(t, 1)
}

var global [64]byte

func TestMemoryOutsideGosHeapStaysCached(t *testing.T) {
	c := lockingCache(t, roomy)
	mapped, err := unix.Mmap(-1, 0, page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		t.Fatal(err)
	}
	for _, buf := range [][]byte{mapped, global[:]} {
		register(t, c, buf).Release()
		runtime.GC()
		wantFound(t, c, buf, 1)
	}
	c.Invalidate(mapped)
	if err := unix.Munmap(mapped); err != nil {
		t.Error(err)
	}
}

func TestEmptyBuffer(t *testing.T) {
	c, memory := lockingCache(t, roomy), alignedPages(1)
	r, empty := register(t, c, memory), memory[8:8]
	_, registerErr := c.Register(empty)
	_, persistentErr := c.RegisterPersistent(nil)
	_, findErr := c.Find(empty)
	errs := []error{registerErr, persistentErr, findErr}
	if slices.ContainsFunc(errs, func(err error) bool { return !errors.Is(err, rcache.ErrEmpty) }) || r.Covers(empty) {
		t.Errorf("an empty buffer was accepted: %v", errs)
	}
	c.Invalidate(empty)
	wantFound(t, c, memory, 1)
}
