package onesided

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// ErrArraysDiffer means that [Heap.RestoreArrays] filled no array, because the live ones differ from
// the saved ones in number, order, element type or length.
var ErrArraysDiffer = errors.New("the job's arrays differ from those in the checkpoint")

// An arrayShape is what a saved array and a live one must have in common.
type arrayShape struct {
	// element is the name of the element type, as package reflect prints it.
	element             string
	elementSize, length int
}

func (s arrayShape) String() string { return fmt.Sprintf("[%d]%s", s.length, s.element) }

// An arrayHeader is a shape as it is stored. The name of the element type follows it.
type arrayHeader struct{ Length, ElementSize, NameSize int64 }

// SaveArrays writes this rank's copy of every live array: their number, their shapes, and then their
// bytes. The arrays are in the order of allocation. No rank may write to an array meanwhile.
func (h *Heap) SaveArrays(w io.Writer) error {
	return h.withLiveArrays(func(arrays []*allocation) error {
		if err := writeShapes(w, shapesOf(arrays)); err != nil {
			return err
		}
		for _, a := range arrays {
			if _, err := w.Write(a.ownCopy()); err != nil {
				return err
			}
		}
		return nil
	})
}

// RestoreArrays fills this rank's copy of every live array, and reads exactly what SaveArrays wrote.
// No rank may access an array meanwhile.
//
// If the shapes differ it skips the bytes and returns ErrArraysDiffer. It keeps nothing for a later
// Alloc, which could not tell the saved array from a new one of the same shape.
func (h *Heap) RestoreArrays(r io.Reader) error {
	saved, err := readShapes(r)
	if err != nil {
		return unreadableArrays(err)
	}
	return h.withLiveArrays(func(arrays []*allocation) error {
		if live := shapesOf(arrays); !slices.Equal(saved, live) {
			if err := skipArrays(r, saved); err != nil {
				return unreadableArrays(err)
			}
			return fmt.Errorf("%w: %s; allocate the same arrays, in the same order, before Restore",
				ErrArraysDiffer, firstDifference(saved, live))
		}
		for _, a := range arrays {
			if _, err := io.ReadFull(r, a.ownCopy()); err != nil {
				return unreadableArrays(err)
			}
		}
		return nil
	})
}

// HasArrays reports whether any array is live.
func (h *Heap) HasArrays() bool {
	h.arraysMu.Lock()
	defer h.arraysMu.Unlock()
	return len(h.arrays) > 0
}

// ownCopy returns the bytes of block at the window's addresses, which a Free does not take away.
func (a *allocation) ownCopy() []byte { return a.heap.window.Own()[a.offset:][:len(a.block)] }

func unreadableArrays(cause error) error {
	if errors.Is(cause, io.EOF) {
		cause = io.ErrUnexpectedEOF
	}
	return fmt.Errorf("reading the saved arrays: %w", cause)
}

func shapesOf(arrays []*allocation) []arrayShape {
	shapes := make([]arrayShape, len(arrays))
	for i, a := range arrays {
		shapes[i] = arrayShape{a.element.String(), int(a.element.Size()), a.length}
	}
	return shapes
}

func writeShapes(w io.Writer, shapes []arrayShape) error {
	if err := binary.Write(w, binary.LittleEndian, uint64(len(shapes))); err != nil {
		return err
	}
	for _, s := range shapes {
		header := arrayHeader{int64(s.length), int64(s.elementSize), int64(len(s.element))}
		if err := binary.Write(w, binary.LittleEndian, header); err != nil {
			return err
		}
		if _, err := io.WriteString(w, s.element); err != nil {
			return err
		}
	}
	return nil
}

// readShapes allocates only for what it has read, so a wrong count or size costs no memory.
func readShapes(r io.Reader) ([]arrayShape, error) {
	var count uint64
	if err := binary.Read(r, binary.LittleEndian, &count); err != nil {
		return nil, err
	}
	var shapes []arrayShape
	for range count {
		var header arrayHeader
		if err := binary.Read(r, binary.LittleEndian, &header); err != nil {
			return nil, err
		}
		var name strings.Builder
		if _, err := io.CopyN(&name, r, header.NameSize); err != nil {
			return nil, err
		}
		shapes = append(shapes, arrayShape{name.String(), int(header.ElementSize), int(header.Length)})
	}
	return shapes, nil
}

func skipArrays(r io.Reader, shapes []arrayShape) error {
	for _, s := range shapes {
		if _, err := io.CopyN(io.Discard, r, int64(s.length)*int64(s.elementSize)); err != nil {
			return err
		}
	}
	return nil
}

// firstDifference describes the first place where two unequal lists of shapes differ.
func firstDifference(saved, live []arrayShape) string {
	i := 0
	for i < min(len(saved), len(live)) && saved[i] == live[i] {
		i++
	}
	switch {
	case i == len(live):
		return fmt.Sprintf("array %d of %d was saved as %v, and has not been allocated", i+1, len(saved), saved[i])
	case i == len(saved):
		return fmt.Sprintf("array %d of %d is %v, and was not saved", i+1, len(live), live[i])
	case saved[i].element == live[i].element && saved[i].elementSize != live[i].elementSize:
		return fmt.Sprintf("array %d was saved with %d bytes for each %s, and has %d",
			i+1, saved[i].elementSize, saved[i].element, live[i].elementSize)
	}
	return fmt.Sprintf("array %d was saved as %v, and is %v", i+1, saved[i], live[i])
}
