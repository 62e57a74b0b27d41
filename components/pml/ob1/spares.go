package ob1

// fits is false also for a buffer so large that a message in it would take more memory than it is charged for.
func fits(buf []byte, size int) bool { return size <= cap(buf) && cap(buf) <= size+size/4+64 }

// spareBuffers keeps a few buffers of stored messages, so that a program that repeats messages of
// several sizes allocates none.
type spareBuffers struct {
	buffers [16][]byte
	oldest  int
}

// swap takes a buffer that does not fit the size, and returns one that does, or nil.
func (s *spareBuffers) swap(unfit []byte, size int) []byte {
	for i, buf := range s.buffers {
		if fits(buf, size) {
			s.buffers[i] = unfit
			return buf
		}
	}
	s.buffers[s.oldest] = unfit
	s.oldest = (s.oldest + 1) % len(s.buffers)
	return nil
}
