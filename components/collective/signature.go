package collective

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math/bits"
	"unsafe"
)

// A signature is one rank's [Call] as it travels.
type signature struct {
	name [16]byte
	// size is negative if it is a hash of the lengths of unequal shares.
	size               int64
	element, operation uint32
	root               int32
	problem            uint32
	// rank is the number in the group that the program called.
	rank int64
}

// The problems of a call. With none, the field is 0.
const (
	invalidArguments = iota + 1
	skippedCall
)

// compare looks at the rank last. So if any two ranks differ in another field, the least and the
// greatest of all signatures do too.
func (s *signature) compare(t *signature) int {
	if s.sameCall(t) {
		return cmp.Compare(s.rank, t.rank)
	}
	return cmp.Or(cmp.Compare(s.problem, t.problem), bytes.Compare(s.name[:], t.name[:]), cmp.Compare(s.root, t.root),
		cmp.Compare(s.element, t.element), cmp.Compare(s.operation, t.operation), cmp.Compare(s.size, t.size))
}

func (s *signature) sameCall(t *signature) bool {
	return s.name == t.name && s.size == t.size && s.element == t.element && s.operation == t.operation && s.root == t.root && s.problem == t.problem
}

// A Comparison is what some ranks know of each other's calls. It holds no pointers, and travels as its bytes.
type Comparison struct {
	least, greatest signature
	// Edits is not 0 if one of the ranks has new settings. A module that leaves the comparison out must clear it.
	Edits uint64
}

// ComparisonSize is the length of [Comparison.Bytes], a multiple of 8.
const ComparisonSize = int(unsafe.Sizeof(Comparison{}))

func (c *Comparison) begin(call *Call, rank int, d *digests) {
	s := signature{size: int64(call.Size), root: int32(call.Root), rank: int64(rank)}
	copy(s.name[:], call.Name)
	s.element, s.operation = d.element(call.Element).digest, d.operation(call.Operation)
	if call.unequal {
		s.size = ^int64(call.lengths >> 1)
	}
	if call.Invalid != nil {
		s.problem = invalidArguments
	}
	c.least, c.greatest, c.Edits = s, s, 0
}

// Skipped returns the comparison of a rank of g that has skipped a call. Merging others into it would not change the outcome.
func Skipped(g *Group, rank int) *Comparison {
	s := signature{problem: skippedCall, rank: int64(g.callersRank(rank))}
	return &Comparison{least: s, greatest: s}
}

// Bytes returns the memory of c.
func (c *Comparison) Bytes() []byte { return unsafe.Slice((*byte)(unsafe.Pointer(c)), ComparisonSize) }

// Merge adds what other ranks know. The order of merging does not matter, and neither does a repeat.
func (c *Comparison) Merge(other *Comparison) {
	c.Edits |= other.Edits
	if other.least.compare(&c.least) < 0 {
		c.least = other.least
	}
	if other.greatest.compare(&c.greatest) > 0 {
		c.greatest = other.greatest
	}
}

// Agreed reports whether the ranks so far have made the same call, with right arguments. It is true of nil.
func (c *Comparison) Agreed() bool {
	return c == nil || c.greatest.problem == 0 && c.least.sameCall(&c.greatest)
}

// Digest returns a hash of the call and of Edits, or 0 if the ranks have not agreed. Ranks that
// all have the same one, other than 0, need not merge their comparisons.
func (c *Comparison) Digest() uint64 {
	if !c.Agreed() {
		return 0
	}
	s := &c.least
	hash := c.Edits
	for _, word := range [...]uint64{
		binary.LittleEndian.Uint64(s.name[:]), binary.LittleEndian.Uint64(s.name[8:]),
		uint64(s.size), uint64(s.element)<<32 | uint64(s.operation), uint64(s.root),
	} {
		hash = mix(hash, word)
	}
	return hash
}

// mix adds a word to a hash.
func mix(hash, word uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15 // with no pattern in its bits
	high, low := bits.Mul64(hash^word^odd, odd)
	return high ^ low
}

func (c *Comparison) mismatch() error {
	a, b := c.least, c.greatest
	switch {
	case b.problem == skippedCall:
		return fmt.Errorf("rank %d skipped the call, as its context had ended or it had called two collectives at once", b.rank)
	case b.problem != 0:
		return fmt.Errorf("rank %d gave wrong arguments", b.rank)
	case a.name != b.name:
		return fmt.Errorf("rank %d called %s, and rank %d %s", a.rank, a.callName(), b.rank, b.callName())
	case a.root != b.root:
		return fmt.Errorf("rank %d gave the root %d, and rank %d the root %d", a.rank, a.root, b.rank, b.root)
	case a.element != b.element:
		return fmt.Errorf("ranks %d and %d gave elements of different types", a.rank, b.rank)
	case a.operation != b.operation:
		return fmt.Errorf("ranks %d and %d gave different operations", a.rank, b.rank)
	case a.size != b.size && a.size < 0:
		return fmt.Errorf("ranks %d and %d disagree on the lengths of the shares", a.rank, b.rank)
	case a.size != b.size:
		return fmt.Errorf("rank %d gave %d bytes, and rank %d gave %d", a.rank, a.size, b.rank, b.size)
	}
	return nil
}

func (s *signature) callName() string { return string(bytes.TrimRight(s.name[:], "\x00")) }
