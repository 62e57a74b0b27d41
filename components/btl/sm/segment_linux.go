package sm

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A segment is the memory of one link: the ring that the acceptor reads, and then the dialer's.
type segment struct{ acceptorRing, dialerRing int }

const headSize = int(unsafe.Sizeof(ringHead{}))

func (s segment) size() int { return 2*headSize + s.acceptorRing + s.dialerRing }

// create makes the segment's file. Pages take memory only when they are first used.
func (s segment) create() (*os.File, error) {
	fd, err := unix.MemfdCreate("mca-sm", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, fmt.Errorf("creating shared memory: %w", err)
	}
	file := os.NewFile(uintptr(fd), "mca-sm")
	err = errors.Join(file.Chmod(0o600), file.Truncate(int64(s.size())))
	if err == nil {
		// Were it to shrink, touching it would be a fatal signal.
		_, err = unix.FcntlInt(file.Fd(), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

var errWrongSegment = errors.New("its shared memory does not have the agreed size")

// mapFile returns the memory and the two rings in it.
func (s segment) mapFile(file *os.File) (memory []byte, toAcceptor, toDialer ring, err error) {
	info, err := file.Stat()
	if err != nil {
		return nil, ring{}, ring{}, err
	}
	fits := func(ring int) bool { return ring > 0 && ring%(4*line) == 0 && int64(ring) < info.Size() }
	if !fits(s.acceptorRing) || !fits(s.dialerRing) || info.Size() != int64(s.size()) {
		return nil, ring{}, ring{}, errWrongSegment
	}
	memory, err = unix.Mmap(int(file.Fd()), 0, s.size(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, ring{}, ring{}, fmt.Errorf("mapping shared memory: %w", err)
	}
	middle := headSize + s.acceptorRing
	return memory, ringAt(memory[:middle]), ringAt(memory[middle:]), nil
}
