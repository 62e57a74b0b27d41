package sm

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/mca/mca/components/rte/agree"
)

// A segmentKey tells the other ranks where rank 0's memory is. It has no name in any file system,
// so the kernel reclaims it however the job ends.
type segmentKey struct{ Path, Label string }

// shareSegment maps the same zeros on every rank, or on none.
func shareSegment(ctx context.Context, ranks agree.Ranks, size int) ([]byte, error) {
	var key segmentKey
	var file *os.File
	var err error
	if ranks.Rank() == 0 {
		file, key, err = createSegment(size)
	}
	if file != nil {
		defer file.Close()
	}
	keys, err := agree.Gather(ctx, ranks, key, err)
	if err != nil {
		return nil, err
	}
	memory, mapErr := keys[0].mapSegment(size)
	err = agree.Succeeded(ctx, ranks, mapErr)
	if err != nil && mapErr == nil {
		unmap(memory)
	}
	return memory, err
}

// createSegment makes a file whose pages take memory only when they are first used.
func createSegment(size int) (*os.File, segmentKey, error) {
	label := "mca-slots-" + rand.Text()
	fd, err := unix.MemfdCreate(label, unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, segmentKey{}, fmt.Errorf("creating shared memory: %w", err)
	}
	file := os.NewFile(uintptr(fd), label)
	err = errors.Join(file.Chmod(0o600), file.Truncate(int64(size)))
	// Were it to shrink, touching it would be a fatal signal.
	_, sealErr := unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK)
	return file, segmentKey{fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd), label}, cmp.Or(err, sealErr)
}

func (k segmentKey) mapSegment(size int) ([]byte, error) {
	// In another PID namespace the number is someone else's, whose files are not ours to open.
	target, err := os.Readlink(k.Path)
	if target != "/memfd:"+k.Label+" (deleted)" {
		return nil, errors.Join(errors.New("it cannot see the files of the group's first rank"), err)
	}
	file, err := os.OpenFile(k.Path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}

func unmap(memory []byte) { _ = unix.Munmap(memory) } // it fails only for what was never mapped
