package memheap_test

import (
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"

	"github.com/mca/mca/components/memheap"
)

// faults reports whether writing to a block is a fault.
func faults(block []byte) (faulted bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { faulted = recover() != nil }()
	block[0]++
	return false
}

func TestSliceEndsWithItsBlock(t *testing.T) {
	withEachAllocator(t, "2M", func(t *testing.T, h memheap.Heap) {
		for name, end := range map[string]func([]byte) error{
			"Free":   h.Free,
			"grow":   func(b []byte) error { return failure(h.Realloc(b, 10_000)) },
			"shrink": func(b []byte) error { return failure(h.Realloc(b, 8)) },
		} {
			stale, neighbour := alloc(t, h, 64), alloc(t, h, 64)
			check(t, end(stale))
			next := alloc(t, h, 64)
			if !faults(stale) || faults(neighbour) || faults(next) {
				t.Errorf("%s: want only the old slice to fault", name)
			}
			wantErrors(t, memheap.ErrNotAllocated, h.Free(stale), h.Clear(stale))
		}
	})
}

func TestSliceOfAClosedHeapIsNotTheNextHeaps(t *testing.T) {
	p := mustStart(t)
	stale := alloc(t, p.heap, 64)
	check(t, p.Close(t.Context()))
	alloc(t, mustStart(t).heap, 64)
	if !faults(stale) {
		t.Error("the slice is still accessible")
	}
}

func TestMoreBlocksThanMappings(t *testing.T) {
	text, err := os.ReadFile("/proc/sys/vm/max_map_count")
	check(t, err)
	mapCount, err := strconv.Atoi(strings.TrimSpace(string(text)))
	check(t, err)
	if mapCount > 100_000 {
		t.Skipf("vm.max_map_count is %d, which takes too long to reach", mapCount)
	}
	p := mustStart(t)
	window, first := share(t, p.heap, 0), alloc(t, p.heap, 8)
	var last []byte
	for range mapCount {
		last = alloc(t, p.heap, 8)
	}
	wantOffset(t, p.heap, last, 8*mapCount)
	if !window.Guards(first) || window.Guards(last) || faults(last) || strings.Count(p.log.String(), "vm.max_map_count") != 1 {
		t.Errorf("want the first block guarded, the last only usable, and one warning: %s", &p.log)
	}
	check(t, p.heap.Free(first))
	if !window.Guards(alloc(t, p.heap, 8)) {
		t.Error("a freed block's mapping was not used again")
	}
	check(t, p.Close(t.Context()))
	if !faults(last) {
		t.Error("a block is accessible after the close")
	}
}
