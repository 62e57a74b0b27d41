package region

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	arenaSize = 256 << 20
	// maxQuarantined is under 1% of a process's addresses. They take no memory.
	maxQuarantined = 1 << 40
	// defaultMapCount is Linux's own value of vm.max_map_count.
	defaultMapCount = 65530
)

// An arena is a reserved range of addresses, each of which is given to one view at most.
type arena struct {
	addresses   []byte
	used, views int
}

// An addressPool gives views addresses that no slice has had, and keeps those of closed views
// inaccessible. A process would run out of addresses, so the oldest go back to the system in the end.
type addressPool struct {
	maxViews, maxQuarantined int

	mu               sync.Mutex
	current          *arena
	views            int
	quarantined      [][]byte // oldest first
	quarantinedBytes int
}

// processPool serves all heaps, since the kernel's limits are the process's.
var processPool = sync.OnceValue(func() *addressPool {
	text, _ := os.ReadFile("/proc/sys/vm/max_map_count")
	mapCount, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		mapCount = defaultMapCount
	}
	addressLimit := unix.Rlimit{Cur: unix.RLIM_INFINITY}
	_ = unix.Getrlimit(unix.RLIMIT_AS, &addressLimit) // it fails only for a wrong argument
	// A view and the gap after it are two mappings, and Go ends the process if it cannot have one.
	return &addressPool{maxViews: mapCount / 3, maxQuarantined: int(min(maxQuarantined, addressLimit.Cur/8))}
})

// take returns length addresses, from a multiple of alignment on, and the arena to give them back to.
func (p *addressPool) take(length, alignment int) ([]byte, *arena, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.views >= p.maxViews {
		return nil, nil, fmt.Errorf("%d blocks have mappings of their own, a third of vm.max_map_count", p.views)
	}
	if p.current == nil || length+alignment > len(p.current.addresses)-p.current.used {
		addresses, err := reserve(max(arenaSize, length+alignment))
		if err != nil {
			return nil, nil, err
		}
		full := p.current
		p.current = &arena{addresses: addresses}
		if full != nil && full.views == 0 {
			_ = p.quarantineLocked(full.addresses) // at worst the addresses stay reserved
		}
	}
	a := p.current
	start := a.used + padding(a.addresses[a.used:], alignment)
	a.used = start + length
	a.views++
	p.views++
	return a.addresses[start:a.used], a, nil
}

// giveBack makes addresses from take inaccessible.
func (p *addressPool) giveBack(addresses []byte, a *arena) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := makeInaccessible(addresses); err != nil {
		return err
	}
	a.views--
	p.views--
	if a.views > 0 || a == p.current {
		return nil
	}
	return p.quarantineLocked(a.addresses)
}

// quarantine takes over a mapping, and makes it inaccessible.
func (p *addressPool) quarantine(addresses []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.quarantineLocked(addresses)
}

func (p *addressPool) quarantineLocked(addresses []byte) error {
	// For an arena, whose views are inaccessible already, this frees their page tables.
	if err := makeInaccessible(addresses); err != nil {
		return err
	}
	for p.quarantinedBytes > p.maxQuarantined {
		oldest := p.quarantined[0]
		p.quarantined = p.quarantined[1:]
		p.quarantinedBytes -= len(oldest)
		unmap(oldest)
	}
	p.quarantined = append(p.quarantined, addresses)
	p.quarantinedBytes += len(addresses)
	return nil
}

const (
	readWrite = unix.PROT_READ | unix.PROT_WRITE
	unbacked  = unix.MAP_PRIVATE | unix.MAP_ANONYMOUS | unix.MAP_NORESERVE
)

// reserve returns addresses that cannot be accessed, and that nothing else will be mapped at.
func reserve(length int) ([]byte, error) {
	start, err := unix.MmapPtr(-1, 0, nil, uintptr(length), unix.PROT_NONE, unbacked)
	if err != nil {
		return nil, os.NewSyscallError("mmap", err)
	}
	return unsafe.Slice((*byte)(start), length), nil
}

// mapOver replaces what is mapped at addresses, in one step.
func mapOver(addresses []byte, fd, offset, protection, flags int) error {
	_, err := unix.MmapPtr(fd, int64(offset), unsafe.Pointer(&addresses[0]), uintptr(len(addresses)), protection, flags|unix.MAP_FIXED)
	return os.NewSyscallError("mmap", err)
}

func makeInaccessible(addresses []byte) error {
	return mapOver(addresses, -1, 0, unix.PROT_NONE, unbacked)
}

func unmap(b []byte) {
	if len(b) > 0 {
		_ = unix.MunmapPtr(unsafe.Pointer(&b[0]), uintptr(len(b))) // at worst the addresses stay reserved
	}
}

// padding returns the distance from the start of b to the next multiple of alignment.
func padding(b []byte, alignment int) int {
	return int(-uintptr(unsafe.Pointer(unsafe.SliceData(b))) % uintptr(alignment))
}
