package region

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func mapNormal(t *testing.T, size int) *Region {
	t.Helper()
	r, err := Map(size, NormalPages)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := r.Close(); err != nil {
			t.Error(err)
		}
	})
	return r
}

func stat(t *testing.T, r *Region) (s unix.Stat_t) {
	t.Helper()
	if err := unix.Fstat(int(r.File.Fd()), &s); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestOnlyTouchedPagesTakeMemory(t *testing.T) {
	r := mapNormal(t, 1<<30)
	if blocks := stat(t, r).Blocks; blocks != 0 {
		t.Errorf("an untouched region has %d blocks", blocks)
	}
	r.Bytes[len(r.Bytes)-1] = 1
	if used := stat(t, r).Blocks * 512; used == 0 || used > HugePageSize {
		t.Errorf("one byte takes %d bytes, want one page", used)
	}
}

// A page that exists cannot be refused when it is first touched.
func TestHugePagesExistFromTheStart(t *testing.T) {
	r, err := Map(HugePageSize, RequireHugePages)
	if err == nil {
		defer r.Close()
	} else { // there is no pool, so only the step that allocates can be tried
		r = mapNormal(t, HugePageSize)
		if err := allocate(r.File, HugePageSize); err != nil {
			t.Fatal(err)
		}
	}
	if used := stat(t, r).Blocks * 512; used != HugePageSize {
		t.Errorf("%d bytes are allocated", used)
	}
}

func TestSharedThroughProcAndNowhereElse(t *testing.T) {
	r := mapNormal(t, HugePageSize)
	if links := stat(t, r).Nlink; links != 0 {
		t.Errorf("the file has %d names, which would outlive the process", links)
	}
	file, err := os.OpenFile(fmt.Sprintf("/proc/self/fd/%d", r.File.Fd()), os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	view, err := unix.Mmap(int(file.Fd()), 0, HugePageSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		t.Fatal(err)
	}
	copy(view[100:], "put")
	if got := string(r.Bytes[100:103]); got != "put" {
		t.Errorf("read %q through the first mapping", got)
	}
	if err := errors.Join(unix.Munmap(view), file.Close()); err != nil {
		t.Error(err)
	}
}

func TestFailedMapLeavesNoDescriptor(t *testing.T) {
	descriptors := func() []fs.DirEntry {
		entries, err := os.ReadDir("/proc/self/fd")
		if err != nil {
			t.Fatal(err)
		}
		return entries
	}
	before := len(descriptors())
	if _, err := Map(1<<60, PreferHugePages); err == nil {
		t.Fatal("mapped more than the address space")
	}
	if after := len(descriptors()); after != before {
		t.Errorf("%d descriptors are open, want %d", after, before)
	}
}
