package sm

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A segment is the memory that one rank receives in: a head, and a ring for each rank of the host.
type segment struct {
	memory   []byte
	head     *segmentHead
	ringSize int
}

type segmentHead struct {
	// token tells the segment from whatever else a process of that number may have open.
	token [2 * line]byte
	// sleeps asks whoever writes a frame to ring the owner's bell.
	sleeps atomic.Uint32
	_      [2*line - 4]byte
}

// An address is how the ranks of its host reach a rank: through its descriptors under /proc.
type address struct {
	PID   int
	Token string
	// Segment is its memory. Bell is a pipe that wakes it, and Life one that ends when it does.
	Segment, Bell, Life int
	RingSize            int
	// Probe is where its token lies in its own memory, or 0 if it wants no single copy.
	Probe uint64
}

func ringStride(ringSize int) int { return int(unsafe.Sizeof(ringHead{})) + ringSize }

func segmentSize(ranks, ringSize int) int {
	return int(unsafe.Sizeof(segmentHead{})) + ranks*ringStride(ringSize)
}

func (s *segment) ring(slot int) ring {
	return ringAt(s.memory[segmentSize(slot, s.ringSize):][:ringStride(s.ringSize)])
}

func mapSegment(file *os.File, ranks, ringSize int) (*segment, error) {
	memory, err := unix.Mmap(int(file.Fd()), 0, segmentSize(ranks, ringSize), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("mapping shared memory: %w", err)
	}
	return &segment{memory: memory, head: (*segmentHead)(unsafe.Pointer(&memory[0])), ringSize: ringSize}, nil
}

// createSegment makes this rank's segment. Pages take memory only when they are first used.
func createSegment(ranks, ringSize int) (file *os.File, s *segment, token string, err error) {
	fd, err := unix.MemfdCreate("mca-sm", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, nil, "", fmt.Errorf("creating shared memory: %w", err)
	}
	file = os.NewFile(uintptr(fd), "mca-sm")
	err = errors.Join(file.Chmod(0o600), file.Truncate(int64(segmentSize(ranks, ringSize))))
	if err == nil {
		// Were it to shrink, touching it would be a fatal signal.
		_, err = unix.FcntlInt(file.Fd(), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK)
	}
	if err == nil {
		s, err = mapSegment(file, ranks, ringSize)
	}
	if err != nil {
		return nil, nil, "", errors.Join(err, file.Close())
	}
	token = rand.Text()
	copy(s.head.token[:], token)
	return file, s, token, nil
}

func (a address) path(fd int) string { return fmt.Sprintf("/proc/%d/fd/%d", a.PID, fd) }

var errStranger = errors.New("its process is not visible from here, as between containers")

// attachSegment maps a peer's segment.
func attachSegment(a address, ranks int) (*segment, error) {
	// In another PID namespace the number is someone else's, whose files are not ours to open.
	if target, err := os.Readlink(a.path(a.Segment)); err != nil {
		return nil, err
	} else if target != "/memfd:mca-sm (deleted)" {
		return nil, errStranger
	}
	file, err := os.OpenFile(a.path(a.Segment), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	sane := a.RingSize > 0 && a.RingSize%(4*line) == 0 && int64(a.RingSize) < info.Size() && a.Token != "" && len(a.Token) <= len(segmentHead{}.token)
	if !sane || info.Size() != int64(segmentSize(ranks, a.RingSize)) {
		return nil, errStranger
	}
	s, err := mapSegment(file, ranks, a.RingSize)
	if err != nil {
		return nil, err
	}
	if string(s.head.token[:len(a.Token)]) != a.Token {
		return nil, errors.Join(errStranger, s.unmap())
	}
	return s, nil
}

func (s *segment) unmap() error { return unix.Munmap(s.memory) }
