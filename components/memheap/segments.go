package memheap

// A Segment is a part of a heap's mapping that one allocator manages.
type Segment struct {
	_ struct{}

	// Name is "user" or "private".
	Name string
	// Offset is its distance from the start of the mapping, and Size its length, both in bytes.
	Offset, Size int
	// Symmetric says that an offset in it finds the same block in every process that allocates alike.
	Symmetric bool
	// HugePages says that its pages have 2 MiB, and Pinned that they are all locked in RAM.
	HugePages, Pinned bool
}

// A SegmentMap has a heap's segments, by offset.
type SegmentMap []Segment

// Find returns the segment that holds all of size bytes from offset on, if one does.
func (m SegmentMap) Find(offset, size int) (Segment, bool) {
	for _, s := range m {
		if within := offset - s.Offset; offset >= s.Offset && within < s.Size && size >= 0 && size <= s.Size-within {
			return s, true
		}
	}
	return Segment{}, false
}

// IsSymmetric reports whether all of size bytes from offset on lie in a symmetric segment.
func (m SegmentMap) IsSymmetric(offset, size int) bool {
	s, found := m.Find(offset, size)
	return found && s.Symmetric
}
