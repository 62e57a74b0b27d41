package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/mca/mca/components/job"
)

const (
	// side is the plate's cells each way. A row has one more at either end, which stays cold.
	side  = 256
	width = side + 2
	// The top edge and the spot stay hot, and the other edges cold.
	cold, hot                     = 20.0, 100.0
	spotRow, spotColumn, spotSide = 160, 72, 24
)

const (
	edgeTag = iota
	resultTag
)

// A strip is one rank's rows of the plate, between two halo rows, which are copies of its neighbours' edges.
type strip struct {
	group       *job.Group
	first, rows int
	step        int64
	now, next   []float64
}

func firstRow(rank, ranks int) int { return rank * side / ranks }

func newStrip(g *job.Group) *strip {
	s := &strip{group: g, first: firstRow(g.Rank(), g.Size())}
	s.rows = firstRow(g.Rank()+1, g.Size()) - s.first
	s.now = slices.Repeat([]float64{cold}, (s.rows+2)*width)
	if g.Rank() == 0 {
		fill(row(s.now, 0), hot)
	}
	s.next = slices.Clone(s.now)
	return s
}

func row(cells []float64, i int) []float64 { return cells[i*width:][:width] }

func fill(cells []float64, degrees float64) {
	for i := range cells {
		cells[i] = degrees
	}
}

// diffuse takes one explicit step of the heat equation.
func (s *strip) diffuse() {
	for i := 1; i <= s.rows; i++ {
		above, here, below, next := row(s.now, i-1), row(s.now, i), row(s.now, i+1), row(s.next, i)
		for x := 1; x <= side; x++ {
			next[x] = 0.2 * (here[x] + above[x] + below[x] + here[x-1] + here[x+1])
		}
		if y := s.first + i - 1; y >= spotRow && y < spotRow+spotSide {
			fill(next[1+spotColumn:][:spotSide], hot)
		}
	}
	s.now, s.next = s.next, s.now
	s.step++
}

// eachNeighbour calls do with its rank, this strip's row that borders on it, and the halo row for that neighbour's.
func (s *strip) eachNeighbour(do func(rank int, edge, halo []float64) error) (err error) {
	rank := s.group.Rank()
	if rank > 0 {
		err = do(rank-1, row(s.now, 1), row(s.now, 0))
	}
	if err == nil && rank < s.group.Size()-1 {
		err = do(rank+1, row(s.now, s.rows), row(s.now, s.rows+1))
	}
	return err
}

// exchangeEdges buffers its sends, since every rank sends before it receives.
func (s *strip) exchangeEdges(ctx context.Context) error {
	err := s.eachNeighbour(func(rank int, edge, _ []float64) error {
		return s.group.SendMode(ctx, rank, edgeTag, job.Bytes(edge), job.Buffered)
	})
	if err != nil {
		return err
	}
	return s.receiveEdges(ctx)
}

func (s *strip) receiveEdges(ctx context.Context) error {
	return s.eachNeighbour(func(rank int, _, halo []float64) error {
		_, err := s.group.Recv(ctx, rank, edgeTag, job.Bytes(halo))
		return err
	})
}

func (s *strip) own() []float64 { return s.now[width : (s.rows+1)*width] }

// write leaves the halos out: each step begins by filling them.
func (s *strip) write(w io.Writer) error {
	if err := binary.Write(w, binary.LittleEndian, s.step); err != nil {
		return err
	}
	_, err := w.Write(job.Bytes(s.own()))
	return err
}

// readOverlaps reads the saved strips that have rows of this one.
func (s *strip) readOverlaps(old job.Saved) error {
	for rank := range old.Size() {
		first, end := firstRow(rank, old.Size()), firstRow(rank+1, old.Size())
		if end <= s.first || first >= s.first+s.rows {
			continue
		}
		r, err := old.Open(rank)
		if err != nil {
			return err
		}
		if err := errors.Join(s.read(r, first, end-first), r.Close()); err != nil {
			return err
		}
	}
	return nil
}

// read takes the step, and this strip's rows, from a saved strip that overlaps it.
func (s *strip) read(r io.Reader, first, rows int) error {
	saved := make([]float64, rows*width)
	err := binary.Read(r, binary.LittleEndian, &s.step)
	if err == nil {
		_, err = io.ReadFull(r, job.Bytes(saved))
	}
	// The library has verified the bytes, but a build with another size of plate may have written them.
	extra, _ := r.Read(make([]byte, 1))
	if extra > 0 || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the checkpoint is not of a plate of %d by %d", side, side)
	}
	shared := max(first, s.first)
	copy(s.own()[(shared-s.first)*width:], saved[(shared-first)*width:])
	return err
}

// gather returns the whole plate on rank 0.
func (s *strip) gather(ctx context.Context) ([]float64, error) {
	g := s.group
	if g.Rank() != 0 {
		return nil, g.Send(ctx, 0, resultTag, job.Bytes(s.own()))
	}
	plate := make([]float64, side*width)
	copy(plate, s.own())
	for rank := 1; rank < g.Size(); rank++ {
		if _, err := g.Recv(ctx, rank, resultTag, job.Bytes(plate[firstRow(rank, g.Size())*width:])); err != nil {
			return nil, err
		}
	}
	return plate, nil
}
