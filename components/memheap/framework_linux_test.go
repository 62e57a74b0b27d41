package memheap_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/mca/mca/components/memheap"
	"github.com/mca/mca/components/memheap/buddy"
	"github.com/mca/mca/components/memheap/ptmalloc"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/frameworktest"
)

const mib = 1 << 20

// process is a runtime with both allocators.
type process struct {
	*framework.Runtime
	heap memheap.Heap
	log  bytes.Buffer
}

func start(t *testing.T, environ ...string) (*process, error) {
	p := &process{}
	logger := zerolog.New(zerolog.SyncWriter(&p.log))
	options := framework.Options{Sources: []config.Source{config.Env("OMPI_MCA_", environ)}, Logger: &logger}
	var err error
	p.Runtime, err = framework.Open(t.Context(), options, buddy.Component, ptmalloc.Component)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { check(t, p.Close(context.Background())) })
	return p, memheap.Framework.Use(p.Runtime, func(h memheap.Heap) error {
		p.heap = h
		return nil
	})
}

func heapWith(t *testing.T, settings map[string]string) (heap memheap.Heap) {
	t.Helper()
	rt := frameworktest.Open(t, framework.Options{}, settings, buddy.Component, ptmalloc.Component)
	check(t, memheap.Framework.Use(rt, func(h memheap.Heap) error {
		heap = h // the framework is fixed, so its module lasts as long as the runtime
		return nil
	}))
	return heap
}

func mustStart(t *testing.T, environ ...string) *process {
	t.Helper()
	p, err := start(t, environ...)
	check(t, err)
	return p
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantRefused(t *testing.T, variable string, says ...string) {
	t.Helper()
	_, err := start(t, variable)
	for _, text := range says {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("%s: want an error with %q, got %v", variable, text, err)
		}
	}
}

// mappings returns the lines of smaps about this process's heaps.
func mappings(t *testing.T) []string {
	smaps, err := os.ReadFile("/proc/self/smaps")
	check(t, err)
	return regexp.MustCompile(`(?s)memfd:mca-memheap.*?VmFlags`).FindAllString(string(smaps), -1)
}

func TestAUsedHeapConforms(t *testing.T) {
	for _, component := range []*framework.Component{buddy.Component, ptmalloc.Component} {
		frameworktest.Conform(t, nil, func(rt *framework.Runtime) error {
			return memheap.Framework.Use(rt, func(h memheap.Heap) error {
				_, err := h.Alloc(mib)
				return err
			})
		}, component)
	}
}

func TestSelection(t *testing.T) {
	for environ, want := range map[string]string{
		"":                                       "ptmalloc",
		"SHMEM_SYMMETRIC_HEAP_ALLOCATOR=buddy":   "buddy",
		"OMPI_MCA_memheap_base_exclude=ptmalloc": "buddy",
		"OMPI_MCA_memheap=^ptmalloc":             "buddy",
		"OMPI_MCA_memheap=ptmalloc OMPI_MCA_memheap_base_exclude=ptmalloc SHMEM_SYMMETRIC_HEAP_ALLOCATOR=buddy": "ptmalloc",
	} {
		// Only buddy rounds 6 MiB up.
		p := mustStart(t, append(strings.Fields(environ), "OMPI_MCA_memheap_base_size=6M")...)
		if got := map[int]string{6 * mib: "ptmalloc", 8 * mib: "buddy"}[p.heap.Size()]; got != want {
			t.Errorf("%q selects %q, want %s", environ, got, want)
		}
	}
}

func TestSize(t *testing.T) {
	for variable, want := range map[string]int{
		"OTHER=1":                       256 * mib,
		"SHMEM_SYMMETRIC_HEAP_SIZE=3M":  4 * mib,
		"SHMEM_SYMMETRIC_SIZE=1g":       1024 * mib,
		"OMPI_MCA_memheap_base_size=1":  2 * mib,
		"OMPI_MCA_memheap_base_size=1T": 1 << 40,
	} {
		if got := mustStart(t, variable).heap.Size(); got != want {
			t.Errorf("%s gives %d bytes, want %d", variable, got, want)
		}
	}
	for _, value := range []string{"0", "junk", "-1", "17T"} {
		wantRefused(t, "SHMEM_SYMMETRIC_HEAP_SIZE="+value, "SHMEM_SYMMETRIC_HEAP_SIZE", value)
	}
}

func TestHugePageModes(t *testing.T) {
	const variable = "OMPI_MCA_shmalloc_use_hugepages="
	for _, mode := range []string{"-1", "3", "100"} {
		wantRefused(t, variable+mode, "shmalloc_use_hugepages", "0 for normal pages")
	}

	// Mode 2 shows whether this machine has a pool, and mode 1 must agree.
	p, err := start(t, variable+"2")
	pool := err == nil
	if pool {
		check(t, p.Close(t.Context()))
	} else if errors.Is(err, framework.ErrUnavailable) || !strings.Contains(err.Error(), "vm.nr_hugepages") {
		t.Errorf("mode 2 should fail and say what to do: %v", err)
	}
	for mode, huge := range []bool{false, pool} {
		p := mustStart(t, variable+strconv.Itoa(mode))
		if got := regexp.MustCompile(`KernelPageSize:\s+2048 kB`).MatchString(mappings(t)[0]); got != huge {
			t.Errorf("mode %d: huge pages = %t, want %t", mode, got, huge)
		}
		check(t, p.Close(t.Context()))
	}
}

func TestPinnedHeap(t *testing.T) {
	const pinned = "OMPI_MCA_shmalloc_use_hugepages=5"
	p := mustStart(t, pinned, "OMPI_MCA_memheap_base_size=2M")
	check(t, p.heap.Clear(alloc(t, p.heap, 2*mib)))
	wholeHeapIsLocked := regexp.MustCompile(`\nLocked:\s+4096 kB`)
	segment := p.heap.Segments()[0]
	if heaps := strings.Join(mappings(t), ""); !segment.Pinned || !segment.HugePages && !wholeHeapIsLocked.MatchString(heaps) {
		t.Errorf("the heap is not pinned: %+v\n%s", segment, heaps)
	}
	check(t, p.Close(t.Context()))
	_, err := start(t, pinned, "OMPI_MCA_memheap_base_size=16T")
	if err == nil || errors.Is(err, framework.ErrUnavailable) || !strings.Contains(err.Error(), "ulimit -l") || len(mappings(t)) > 0 {
		t.Errorf("a heap that cannot be pinned gave %v, and left %v", err, mappings(t))
	}
}

func TestCleanStartIsSilentAndTakesNoMemory(t *testing.T) {
	p := mustStart(t)
	block, err := p.heap.Alloc(100 * mib)
	check(t, err)
	if heaps := mappings(t); len(heaps) != 2 || regexp.MustCompile(`\nRss:\s+[1-9]`).MatchString(strings.Join(heaps, "")) {
		t.Errorf("want the heap's mapping and the block's, with no pages: %v", heaps)
	}
	check(t, p.Close(t.Context()))
	if heaps := mappings(t); len(heaps) != 0 || p.log.Len() > 0 {
		t.Errorf("left %v mapped and logged %q", heaps, &p.log)
	}
	_, allocErr := p.heap.Alloc(1)
	_, reallocErr := p.heap.Realloc(block, 1)
	wantErrors(t, memheap.ErrClosed, allocErr, reallocErr, p.heap.Free(block))
}

func TestLowVerbosityShowsSegmentsAndNoBlocks(t *testing.T) {
	p := mustStart(t, "OMPI_MCA_memheap_base_verbose=19")
	alloc(t, p.heap, 8)
	if log := p.log.String(); !strings.Contains(log, `"segment":"private"`) || strings.Contains(log, "block") {
		t.Errorf("the log has %s", log)
	}
}

func TestLiveChangesLeaveTheHeapAlone(t *testing.T) {
	p := mustStart(t, "SHMEM_SYMMETRIC_HEAP_SIZE=6M")
	block := alloc(t, p.heap, 8)
	for name, value := range map[string]string{
		"memheap": "buddy", "memheap_base_size": "2M", "shmalloc_use_hugepages": "2", "memheap_base_verbose": "20",
	} {
		check(t, p.Set(t.Context(), name, value))
	}
	check(t, memheap.Framework.Use(p.Runtime, func(h memheap.Heap) error { return h.Free(block) }))
	if !strings.Contains(p.log.String(), "block freed") {
		t.Errorf("the new verbosity had no effect: %s", &p.log)
	}
}
