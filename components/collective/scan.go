package collective

import "context"

// Scan combines the values of ranks 0 to i, one after another, into the result of rank i.
func Scan[T any](ctx context.Context, g *Group, values, result []T, op Op[T]) error {
	c := reductionCall("Scan", 0, values, result, op, true)
	s := scan{group: g, Transfer: reductionTransfer(KindAllReduce, 0, values, result, op), inclusive: true}
	return s.perform(ctx, &c)
}

// ExclusiveScan is [Scan] without the rank's own values. Rank 0 gets zeros.
func ExclusiveScan[T any](ctx context.Context, g *Group, values, result []T, op Op[T]) error {
	c := reductionCall("ExclusiveScan", 0, values, result, op, true)
	s := scan{group: g, Transfer: reductionTransfer(KindAllReduce, 0, values, result, op)}
	return s.perform(ctx, &c)
}

const (
	// mostGathered is the most bytes, of all ranks together, for which each rank does the whole scan up to itself.
	mostGathered = 64 << 10
	// scanPiece is how many bytes a rank of the chain passes on at a time, so that the next can begin.
	scanPiece = 64 << 10
)

type scan struct {
	group *Group
	Transfer
	inclusive bool
}

func (s *scan) perform(ctx context.Context, c *Call) error {
	g := s.group
	if s.Size*g.Size() > mostGathered {
		return g.Run(ctx, *c, func() error { return s.passAlongChain(ctx) })
	}
	all := NewScratch(s.Size * g.Size())
	defer all.Release()
	t := g.allGatherIn(all.Bytes)
	copy(t.Send, s.Send)
	return g.moveThen(ctx, c, &t, func() error {
		s.combineGathered(all.Bytes)
		return nil
	})
}

func (s *scan) combineGathered(all []byte) {
	ranks := s.group.Rank()
	if s.inclusive {
		ranks++
	}
	if ranks == 0 {
		clear(s.Recv)
		return
	}
	copy(s.Recv, all)
	for rank := 1; rank < ranks; rank++ {
		s.Reduction.Combine(s.Recv, s.Share(all, rank))
	}
}

func (s *scan) passAlongChain(ctx context.Context) error {
	piece := max(scanPiece-scanPiece%s.Reduction.Grain, s.Reduction.Grain)
	scratch := NewScratch(2 * piece)
	defer scratch.Release()
	for from := 0; from < s.Size; from += piece {
		size := min(piece, s.Size-from)
		acc, own := scratch.Bytes[:size], scratch.Bytes[piece:][:size]
		copy(own, s.Send[from:])
		if err := s.passPiece(ctx, acc, own, s.Recv[from:][:size]); err != nil {
			return err
		}
	}
	return nil
}

// passPiece receives the lower ranks' total into acc, adds a copy of this rank's own values, and sends the total on.
func (s *scan) passPiece(ctx context.Context, acc, own, result []byte) error {
	g := s.group
	if g.Rank() == 0 {
		clear(acc)
	} else if err := g.RecvFrom(ctx, g.Rank()-1, acc); err != nil {
		return err
	}
	if !s.inclusive {
		copy(result, acc)
	}
	if g.Rank() == 0 {
		acc = own
	} else {
		s.Reduction.Combine(acc, own)
	}
	if s.inclusive {
		copy(result, acc)
	}
	if g.Rank() == g.Size()-1 {
		return nil
	}
	return g.SendTo(ctx, g.Rank()+1, acc)
}
