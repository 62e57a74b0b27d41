package region

import (
	"os"

	"golang.org/x/sys/unix"
)

// A View shows a part of a region at addresses of its own. Once it is closed, touching them is a
// fault, while the same bytes stay in use through the region and through other views.
type View struct {
	Bytes []byte

	pages []byte
	arena *arena
}

// View maps size bytes from offset, which is a multiple of alignment. Up to HugePageSize, so is their address.
func (r *Region) View(offset, size, alignment int) (*View, error) {
	pageSize := os.Getpagesize()
	if r.Huge {
		pageSize = HugePageSize
	}
	before := offset % pageSize
	length := (before + size + pageSize - 1) / pageSize * pageSize
	pages, arena, err := processPool().take(length, max(pageSize, min(alignment, HugePageSize)))
	if err != nil {
		return nil, err
	}
	// A failure may leave a gap that is no longer ours, so the addresses are not given back.
	if err := mapOver(pages, int(r.File.Fd()), offset-before, readWrite, unix.MAP_SHARED); err != nil {
		return nil, err
	}
	return &View{Bytes: pages[before:][:size:size], pages: pages, arena: arena}, nil
}

// Close must be called only once.
func (v *View) Close() error { return processPool().giveBack(v.pages, v.arena) }
