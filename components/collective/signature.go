package collective

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/mca/mca/components/internal/raw"
	"github.com/mca/mca/components/pml"
)

// A signature is one rank's [Call] as it travels.
type signature struct {
	problem                  int64
	name                     [16]byte
	root, element, operation int64
	size, rank               int64
}

// The problems of a call. With none, the field is 0.
const (
	invalidArguments = iota + 1
	skippedCall
)

func signatureOf(c Call, rank int) signature {
	s := signature{root: int64(c.Root), operation: digest(c.Operation), size: int64(c.Size), rank: int64(rank)}
	copy(s.name[:], c.Name)
	if c.Element != nil {
		s.element = digest(c.Element.String()) ^ int64(c.Element.Size())<<32
	}
	if c.Invalid != nil {
		s.problem = invalidArguments
	}
	return s
}

func digest(name string) int64 { return int64(crc32.ChecksumIEEE([]byte(name))) }

// compare looks at the rank last. So if any two ranks differ in another field, the least and the
// greatest of all signatures do too.
func (s *signature) compare(t *signature) int {
	return cmp.Or(cmp.Compare(s.problem, t.problem), bytes.Compare(s.name[:], t.name[:]), cmp.Compare(s.root, t.root),
		cmp.Compare(s.element, t.element), cmp.Compare(s.operation, t.operation), cmp.Compare(s.size, t.size), cmp.Compare(s.rank, t.rank))
}

type signatureRange struct{ least, greatest signature }

func (r signatureRange) mismatch() error {
	a, b := r.least, r.greatest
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
	case a.size != b.size:
		return fmt.Errorf("rank %d gave %d bytes, and rank %d gave %d", a.rank, a.size, b.rank, b.size)
	}
	return nil
}

func (s *signature) callName() string { return string(bytes.TrimRight(s.name[:], "\x00")) }

// compareSignatures finds the range of all ranks' signatures. It is a dissemination barrier: in each
// of log2(size) rounds, a rank passes what it knows to one that is twice as far ahead as the last.
func (g *Group) compareSignatures(ctx context.Context, mine signature) (signatureRange, error) {
	buffers := []signatureRange{{mine, mine}, {}}
	known, received := &buffers[0], &buffers[1]
	knownBytes, receivedBytes := raw.Bytes(buffers[:1]), raw.Bytes(buffers[1:])
	// What the others sent for the calls that this rank skipped comes first, and is dropped.
	for ; g.skipped > 0; g.skipped-- {
		for distance := 1; distance < g.Size(); distance *= 2 {
			if err := g.recvAhead(ctx, -distance, receivedBytes); err != nil {
				return signatureRange{}, err
			}
		}
	}
	for distance := 1; distance < g.Size(); distance *= 2 {
		if err := g.shift(ctx, distance, knownBytes, receivedBytes); err != nil {
			return signatureRange{}, err
		}
		if received.least.compare(&known.least) < 0 {
			known.least = received.least
		}
		if received.greatest.compare(&known.greatest) > 0 {
			known.greatest = received.greatest
		}
	}
	return *known, nil
}

// skipTimeout bounds the wait for a free request, of which the settings may allow only a few.
const skipTimeout = time.Second

// skip makes a collective fail on the other ranks, which would otherwise pair it with this rank's next.
// It sends its part of every round of compareSignatures without waiting for theirs, because nothing
// that they send could be greater than a skipped call.
func (g *Group) skip(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), skipTimeout)
	defer cancel()
	mine := signature{problem: skippedCall, rank: int64(g.Rank())}
	message := raw.Bytes([]signatureRange{{mine, mine}})
	for distance := 1; distance < g.Size(); distance *= 2 {
		if _, err := g.Messenger.StartSend(ctx, g.Envelope(g.ahead(distance), Tag), message, pml.Standard); err != nil {
			return err
		}
	}
	g.skipped++
	return nil
}
