package region

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// A Window is a reserved range of addresses in which regions of one size are mapped at even
// distances, this process's own first. MAP_FIXED is safe there, as nothing else can lie in it.
// It is not safe for concurrent use.
type Window struct {
	Own []byte

	slots        []byte
	size, stride int
	used         int
	release      runtime.Cleanup
	// mapErr is a failed mapping, which may have left a gap that is no longer ours.
	mapErr error
}

// NewWindow makes room for own and so many peers. Their distance is the least multiple of spacing
// that holds a region; spacing is a multiple of HugePageSize, or 0 for no gaps.
func NewWindow(own *Region, peers, spacing int) (*Window, error) {
	size, spacing := len(own.Bytes), max(spacing, HugePageSize)
	stride := (size + spacing - 1) / spacing * spacing
	const addressSpace = 1 << 56
	if peers < 0 || peers > addressSpace/stride {
		return nil, unix.ENOMEM
	}
	length := peers*stride + size
	reserved, err := reserve(length + HugePageSize)
	if err != nil {
		return nil, err
	}
	// Huge pages map only at a multiple of their size.
	w := &Window{slots: reserved[padding(reserved, HugePageSize):][:length], size: size, stride: stride}
	// Only the collector knows when no access can be under way.
	w.release = runtime.AddCleanup(w, unmap, reserved)
	w.Own, err = w.place(own.File)
	if err != nil {
		return nil, err
	}
	return w, nil
}

// Attach maps the region with that key in the next slot.
func (w *Window) Attach(key string) ([]byte, error) {
	switch {
	case w.mapErr != nil:
		return nil, w.mapErr
	case w.used*w.stride >= len(w.slots):
		return nil, fmt.Errorf("the window has room for only %d peers", w.used-1)
	}
	file, err := openPeer(key, w.size)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return w.place(file)
}

func (w *Window) place(file *os.File) ([]byte, error) {
	if err := w.replace(w.used, int(file.Fd()), unix.MAP_SHARED); err != nil {
		return nil, err
	}
	w.used++
	return w.slot(w.used - 1), nil
}

func (w *Window) slot(i int) []byte { return w.slots[i*w.stride:][:w.size:w.size] }

func (w *Window) replace(slot, fd, flags int) error {
	err := mapOver(w.slot(slot), fd, 0, readWrite, flags)
	if err == nil {
		return nil
	}
	w.release.Stop()
	w.mapErr = err
	return err
}

// Close lets go of the regions and puts private zeros in their places. Each is one step of the
// kernel, so an access that races with it meets the one or the other.
func (w *Window) Close() error {
	var errs []error
	for slot := range w.used {
		errs = append(errs, w.replace(slot, -1, unbacked))
	}
	return errors.Join(errs...)
}
