package ptmalloc

import "github.com/mca/mca/components/memheap"

// minAlignment divides every chunk's offset and size.
const minAlignment = 8

// A chunk is a live block or a free range. The chunks tile the area in address
// order, and no two free ones touch.
type chunk struct {
	offset, size int
	free         bool
	prev, next   *chunk
}

func (c *chunk) end() int { return c.offset + c.size }

// room returns the bytes of c from its first multiple of alignment on.
func (c *chunk) room(alignment int) int { return c.end() - roundUp(c.offset, alignment) }

// freeSize is 0 for a live chunk, and for the nil beyond either end of the area.
func (c *chunk) freeSize() int {
	if c == nil || !c.free {
		return 0
	}
	return c.size
}

// allocator gives each block the hole that fits best, and splits the top, the
// free chunk at the end of the area, only when none does.
type allocator struct {
	size  int
	live  map[int]*chunk // by offset
	holes holes          // every free chunk but the top
	top   *chunk         // nil while a live block ends the area
}

func newAllocator(size int) memheap.Allocator {
	return &allocator{size: size, live: map[int]*chunk{}, holes: newHoles(), top: &chunk{size: size, free: true}}
}

func roundUp(n, powerOfTwo int) int { return (n + powerOfTwo - 1) &^ (powerOfTwo - 1) }

func (a *allocator) Size() int { return a.size }

func (a *allocator) BlockSize(offset int) (int, bool) {
	c, ok := a.live[offset]
	if !ok {
		return 0, false
	}
	return c.size, true
}

func (a *allocator) Alloc(alignment, size int) (int, bool) {
	size = roundUp(size, minAlignment)
	c := a.holes.bestFit(alignment, size)
	if c == nil {
		c = a.top
	}
	if c == nil || c.room(alignment) < size {
		return 0, false
	}
	a.claim(c)
	if padding := c.size - c.room(alignment); padding > 0 {
		aligned := split(c, padding)
		a.release(c)
		c = aligned
	}
	return a.keep(c, size), true
}

func (a *allocator) Free(offset int) {
	c := a.live[offset]
	delete(a.live, offset)
	a.release(c)
}

func (a *allocator) Realloc(offset, size int) (int, bool) {
	size = roundUp(size, minAlignment)
	c := a.live[offset]
	inPlace := c.size + c.next.freeSize()
	if size <= inPlace {
		a.absorbNext(c)
		return a.keep(c, size), true
	}
	moved, ok := a.Alloc(minAlignment, size)
	if ok {
		a.Free(offset)
		return moved, true
	}
	if size > c.prev.freeSize()+inPlace {
		return 0, false
	}
	// Only the block's own place and its neighbours together are large enough.
	a.Free(offset)
	return a.Alloc(minAlignment, size)
}

// keep makes the first size bytes of a claimed chunk a live block and frees the rest.
func (a *allocator) keep(c *chunk, size int) (offset int) {
	if c.size > size {
		a.release(split(c, size))
	}
	a.live[c.offset] = c
	return c.offset
}

// claim takes a chunk out of the free ones, so that its bounds may change.
func (a *allocator) claim(c *chunk) {
	c.free = false
	if c == a.top {
		a.top = nil
	} else {
		a.holes.remove(c)
	}
}

// release frees a claimed chunk and merges it with its free neighbours.
func (a *allocator) release(c *chunk) {
	a.absorbNext(c)
	if c.prev.freeSize() > 0 {
		c = c.prev
		a.claim(c)
		joinNext(c)
	}
	c.free = true
	if c.next == nil {
		a.top = c
	} else {
		a.holes.add(c)
	}
}

func (a *allocator) absorbNext(c *chunk) {
	if c.next.freeSize() > 0 {
		a.claim(c.next)
		joinNext(c)
	}
}

// split cuts c down to size bytes and returns the remainder.
func split(c *chunk, size int) *chunk {
	rest := &chunk{offset: c.offset + size, size: c.size - size, prev: c, next: c.next}
	if c.next != nil {
		c.next.prev = rest
	}
	c.size, c.next = size, rest
	return rest
}

func joinNext(c *chunk) {
	c.size += c.next.size
	c.next = c.next.next
	if c.next != nil {
		c.next.prev = c
	}
}
