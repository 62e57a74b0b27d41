// Package survivors lets the ranks of a group agree on which of them are gone, while more may go.
//
// The ranks speak in turn, each to all the others, and then do so again. In the first pass a rank adds
// what it hears, and who stays silent, to its own list. In the second it replaces its list with each that it
// hears. A rank that lasts to the end is heard by all in its turn, so from then on all have the same list,
// and can only hear that one again. That takes 2n(n-1) messages, whoever goes and whenever.
package survivors

import (
	"context"
	"errors"
)

// ErrGone is what a [Network] returns for a rank that has ended.
var ErrGone = errors.New("the rank is gone")

// A Network carries messages between the ranks, in order. A rank that any other finds gone must in the
// end be gone for all. The last messages of such a rank may reach some ranks, and not others.
type Network interface {
	Rank() int
	Size() int
	Send(ctx context.Context, to int, data []byte) error
	Recv(ctx context.Context, from int, buf []byte) error
}

// A set has a bit for each rank.
type set []byte

func newSet(size int) set       { return make(set, (size+7)/8) }
func (s set) add(rank int)      { s[rank/8] |= 1 << (rank % 8) }
func (s set) has(rank int) bool { return s[rank/8]&(1<<(rank%8)) != 0 }

func (s set) addAll(other set) {
	for i := range s {
		s[i] |= other[i]
	}
}

// Agree blocks until each rank has called it or is gone, and returns the same ranks to all, in order. It
// leaves out those that any survivor gave as lost, and those that never called. It may keep one that goes meanwhile.
func Agree(ctx context.Context, n Network, lost []int) ([]int, error) {
	gone := newSet(n.Size())
	for _, rank := range lost {
		gone.add(rank)
	}
	if err := takeTurns(ctx, n, gone, gone.addAll, gone.add); err != nil {
		return nil, err
	}
	adopt := func(heard set) { copy(gone, heard) }
	if err := takeTurns(ctx, n, gone, adopt, func(int) {}); err != nil {
		return nil, err
	}
	var ranks []int
	for rank := range n.Size() {
		if !gone.has(rank) {
			ranks = append(ranks, rank)
		}
	}
	return ranks, nil
}

// takeTurns is one pass. In this rank's turn it sends mine, as that is by then.
func takeTurns(ctx context.Context, n Network, mine set, onHeard func(set), onGone func(rank int)) error {
	heard := newSet(n.Size())
	for speaker := range n.Size() {
		if speaker == n.Rank() {
			if err := tellAll(ctx, n, mine); err != nil {
				return err
			}
			continue
		}
		switch err := n.Recv(ctx, speaker, heard); {
		case err == nil:
			onHeard(heard)
		case errors.Is(err, ErrGone):
			onGone(speaker)
		default:
			return err
		}
	}
	return nil
}

// tellAll begins with the next speaker, who can then start while this rank still sends.
func tellAll(ctx context.Context, n Network, mine set) error {
	for distance := 1; distance < n.Size(); distance++ {
		if err := n.Send(ctx, (n.Rank()+distance)%n.Size(), mine); err != nil && !errors.Is(err, ErrGone) {
			return err
		}
	}
	return nil
}
