// Package region maps the shared memory under a heap.
package region

import (
	"errors"
	"os"
)

// ErrNeedsLinux is what Map returns on any other system.
var ErrNeedsLinux = errors.New("a shared heap needs Linux")

// HugePageSize is the size of the huge pages that a region uses. Every region
// is a multiple of it, so that the kind of page never changes a heap's layout.
const HugePageSize = 2 << 20

// Mode says which pages back a region. The values are those of shmalloc_use_hugepages.
type Mode int

// The modes.
const (
	NormalPages      Mode = 0
	PreferHugePages  Mode = 1
	RequireHugePages Mode = 2
	PinnedPages      Mode = 5
)

// A Region is a shared mapping of a file that has no name in any file system,
// so the kernel reclaims it however the last process that uses it ends.
type Region struct {
	Bytes        []byte
	Huge, Pinned bool
	// File stays open so that another process can map /proc/PID/fd/N.
	File *os.File
	// Key tells another process of the host where the file is, and how to know it.
	Key string
}
