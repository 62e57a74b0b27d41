package heap_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/components/rte/launch"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

const (
	mib = 1 << 20
	gib = 1 << 30
)

// A setup describes a job.
type setup struct {
	ranks int
	// settings are NAME=VALUE words for all ranks, and ofRank1 those that rank 1 has besides.
	settings, ofRank1 string
	more              []*framework.Component
	// wrapper gives a command that each rank's is appended to.
	wrapper func(t *testing.T) []string
}

// run starts copies of the test binary that run only this test, and in those calls body.
func (s setup) run(t *testing.T, body func(r rank)) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute) // turns a deadlock into a failure
	defer cancel()
	if launch.Launched() {
		s.serve(ctx, t, body)
		return
	}
	var output bytes.Buffer
	args := []string{os.Args[0], "-test.run=^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"}
	if folder := flag.Lookup("test.gocoverdir").Value.String(); folder != "" {
		args = append(args, "-test.gocoverdir="+folder)
	}
	if s.wrapper != nil {
		args = append(s.wrapper(t), args...)
	}
	err := launch.Run(ctx, launch.Job{
		Ranks: s.ranks, Program: args[0], Args: args[1:], Stdout: &output, Stderr: &output,
		Env: []string{"GORACE=atexit_sleep_ms=0", "PATH=" + os.Getenv("PATH")},
	})
	if err != nil || strings.Count(output.String(), joined) != s.ranks {
		t.Errorf("%v\n%s", err, &output)
	}
}

const joined = "the rank has joined\n"

func (s setup) serve(ctx context.Context, t *testing.T, body func(r rank)) {
	settings := "shmalloc_use_hugepages=0 " + s.settings
	if os.Getenv("PMI_RANK") == "1" {
		settings += " " + s.ofRank1
	}
	values := map[string]string{}
	for setting := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(setting, "=")
		values[name] = value
	}
	j, err := job.Join(ctx, framework.Options{Sources: []config.Source{config.Values(values)}}, s.more...)
	if err != nil {
		t.Fatal(err)
	}
	fmt.Print(joined)
	r := rank{j, t, ctx}
	body(r)
	// Unless the test has ended the job, each heap stays until no rank needs it.
	if j.Barrier(ctx) == nil {
		r.must(j.Leave(ctx))
	}
	_ = j.Runtime().Close(ctx)
}

func underEachAllocator(t *testing.T, s setup, body func(r rank)) {
	for _, allocator := range []string{"ptmalloc", "buddy"} {
		s := s
		s.settings += " memheap=" + allocator
		t.Run(allocator, func(t *testing.T) { s.run(t, body) })
	}
}

func withModexOnAndOff(t *testing.T, s setup, test func(t *testing.T, s setup, modex bool)) {
	for _, modex := range []bool{true, false} {
		s, setting := s, "shmalloc_use_modex="+strconv.FormatBool(modex)
		s.settings += " " + setting
		t.Run(setting, func(t *testing.T) { test(t, s, modex) })
	}
}

// routes has the ways in which the ranks may reach each other's heaps.
var routes = map[string]setup{
	"mapped": {},
	"tcp":    {settings: "onesided=messages btl=self,tcp"},
	// Rank 1 stands for one on another host, while the others map each other's heaps.
	"mixed": {ofRank1: "onesided=messages"},
}

func overEachRoute(t *testing.T, s setup, body func(r rank)) {
	for name, route := range routes {
		route.ranks, route.more = s.ranks, s.more
		route.settings += " " + s.settings
		t.Run(name, func(t *testing.T) { route.run(t, body) })
	}
}

// activeFrames returns how many frames of active messages this rank has sent to another.
func (r rank) activeFrames(to int) (frames int) {
	for _, path := range r.Stats().Paths {
		if path.Rank == to {
			frames += int(path.Active)
		}
	}
	return frames
}

// A rank is this process's place in a test's job.
type rank struct {
	*job.Job
	t   *testing.T
	ctx context.Context
}

func (r rank) next() int { return (r.Rank() + 1) % r.Size() }

func (r rank) previous() int { return (r.Rank() + r.Size() - 1) % r.Size() }

func (r rank) barrier() { r.t.Helper(); r.must(r.Barrier(r.ctx)) }

func (r rank) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("rank %d: %v", r.Rank(), err)
	}
}

func (r rank) expect(ok bool, format string, args ...any) {
	r.t.Helper()
	if !ok {
		r.t.Errorf("rank %d: %s", r.Rank(), fmt.Sprintf(format, args...))
	}
}

// refused wants an error with these words that wraps kind, unless that is nil.
func (r rank) refused(err, kind error, words string) {
	r.t.Helper()
	r.expect(err != nil && (kind == nil || errors.Is(err, kind)) && strings.Contains(err.Error(), words), "got %v, want %v with %q", err, kind, words)
}

func alloc[T any](r rank, n int) *job.Array[T] {
	r.t.Helper()
	a, err := job.Alloc[T](r.ctx, r.Job, n)
	r.must(err)
	return a
}

func local[T any](r rank, a *job.Array[T]) []T {
	r.t.Helper()
	values, err := a.Local()
	r.must(err)
	return values
}

func errorOf[T any](_ T, err error) error { return err }

func anyValue[T any](T) bool { return true }

// A mapping is one of a heap, as the kernel lists it.
type mapping struct {
	start, end int
	inode      string
	resident   bool
}

// heaps returns this process's mappings of heaps, by address.
func (r rank) heaps() (found []mapping) {
	smaps, err := os.ReadFile("/proc/self/smaps")
	r.must(err)
	for _, m := range heapEntry.FindAllStringSubmatch(string(smaps), -1) {
		start, _ := strconv.ParseInt(m[1], 16, 0)
		end, _ := strconv.ParseInt(m[2], 16, 0)
		found = append(found, mapping{int(start), int(end), m[3], m[4] != "0"})
	}
	return found
}

var heapEntry = regexp.MustCompile(`(?ms)^(\w+)-(\w+) \S+ \S+ \S+ (\d+) +/memfd:mca-memheap.*?^Rss: +(\d+)`)

// peers returns the mappings of other heaps than the one that holds the address.
func (r rank) peers(ownAddress int) []mapping {
	all := r.heaps()
	own := all[slices.IndexFunc(all, func(m mapping) bool { return m.start <= ownAddress && ownAddress < m.end })]
	return slices.DeleteFunc(all, func(m mapping) bool { return m.inode == own.inode })
}

// faults reports whether writing to p is a fault.
func faults(p *int64) (faulted bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { faulted = recover() != nil }()
	*p++
	return false
}
