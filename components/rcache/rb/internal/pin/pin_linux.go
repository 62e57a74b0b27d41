package pin

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// One munlock frees a page whoever locked it, so all the caches of a process
// must count in one table, whichever runtime they belong to.
var process = table{locks: map[uintptr]int{}}

// Process returns the locker of this process's memory, if the system has one.
func Process() (Locker, bool) { return &process, true }

type table struct {
	mu    sync.Mutex
	locks map[uintptr]int // by the page's address
}

func (t *table) Lock(s Span) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	// Counted pages are locked again: they may have been unmapped and reused.
	_, _, errno := unix.Syscall(unix.SYS_MLOCK, s.Start, s.End-s.Start, 0)
	if errno != 0 {
		t.unlockUncounted(s) // mlock can fail part of the way through
		return os.NewSyscallError("mlock", errno)
	}
	for page := s.Start; page < s.End; page += pageSize {
		t.locks[page]++
	}
	return nil
}

func (t *table) Unlock(s Span) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for page := s.Start; page < s.End; page += pageSize {
		t.locks[page]--
		if t.locks[page] == 0 {
			delete(t.locks, page)
		}
	}
	t.unlockUncounted(s)
}

func (*table) CouldFit(s Span) bool {
	var limit unix.Rlimit
	return unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit) == nil && uint64(s.Len()) <= limit.Cur
}

// unlockUncounted makes one call for each run of pages that nobody holds.
func (t *table) unlockUncounted(s Span) {
	run := s.Start
	for page := s.Start; page <= s.End; page += pageSize {
		if page < s.End && t.locks[page] == 0 {
			continue
		}
		if run < page {
			// The usual failure is memory already unmapped, whose lock went with it.
			_, _, _ = unix.Syscall(unix.SYS_MUNLOCK, run, page-run, 0)
		}
		run = page + pageSize
	}
}
