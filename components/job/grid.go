package job

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mca/mca/components/collective"
)

// A Grid is a group whose ranks have coordinates. The last coordinate changes fastest, so in two
// dimensions the ranks run row by row. The methods that it adds to the group's do not block.
type Grid struct {
	*Group
	dims     []int
	periodic []bool
}

// Grid is a collective that makes a new group of the same ranks, with the same numbers, laid out in a grid.
// The product of dims is the group's size. Those that are 0 are chosen, as nearly equal as can be and the largest
// first. periodic says of each dimension whether it wraps round, and may be nil if none does.
func (g *Group) Grid(ctx context.Context, dims []int, periodic []bool) (*Grid, error) {
	grid := &Grid{periodic: make([]bool, len(dims))}
	copy(grid.periodic, periodic)
	call := collective.Call{Name: "Grid"}
	grid.dims, call.Invalid = chooseDims(dims, g.Size())
	if len(periodic) != 0 && len(periodic) != len(dims) {
		call.Invalid = fmt.Errorf("%d dimensions need as many values in periodic, not %d", len(dims), len(periodic))
	}
	ranks, err := g.group.Copy(ctx, call, fmt.Sprintf("the dimensions %v with periodic %v", grid.dims, grid.periodic))
	if err != nil {
		return nil, err
	}
	grid.Group = &Group{group: ranks}
	return grid, nil
}

func chooseDims(dims []int, ranks int) ([]int, error) {
	misfit := fmt.Errorf("%d ranks do not make a grid with the dimensions %v", ranks, dims)
	free := 0
	for _, length := range dims {
		switch {
		case length == 0:
			free++
		case length < 0 || ranks%length != 0:
			return nil, misfit
		default:
			ranks /= length
		}
	}
	factors, found := factorize(ranks, free, ranks)
	if !found || len(dims) == 0 {
		return nil, misfit
	}
	chosen := slices.Clone(dims)
	for _, factor := range factors {
		chosen[slices.Index(chosen, 0)] = factor
	}
	return chosen, nil
}

// factorize returns count factors of product, none above limit, in falling order. Each is the least that it can be.
func factorize(product, count, limit int) (factors []int, found bool) {
	if count == 0 || product == 1 {
		return slices.Repeat([]int{1}, count), product == 1
	}
	for first := 2; first <= min(product, limit); first++ {
		if product%first != 0 {
			continue
		}
		if rest, found := factorize(product/first, count-1, first); found {
			return append([]int{first}, rest...), true
		}
	}
	return nil, false
}

// Dims returns the length of each dimension.
func (g *Grid) Dims() []int { return slices.Clone(g.dims) }

// Coords returns this rank's coordinates, which count from 0.
func (g *Grid) Coords() []int {
	coords := make([]int, len(g.dims))
	for dim := range coords {
		coords[dim] = g.coord(dim)
	}
	return coords
}

func (g *Grid) coord(dim int) int { return g.Rank() / g.stride(dim) % g.dims[dim] }

// stride returns the difference between the numbers of two neighbors.
func (g *Grid) stride(dim int) int {
	stride := 1
	for _, length := range g.dims[dim+1:] {
		stride *= length
	}
	return stride
}

// offGrid is a rank that every call refuses. NoRank in its place would hide the mistake.
const offGrid = NoRank + 1

var errOffGrid = errors.New("the rank is from a Shift along a dimension that the grid does not have")

// Shift returns the ranks to receive from and to send to when all ranks pass data by so many places along a
// dimension. Past the edge of one that is not periodic, the rank is [NoRank]. Dimensions count from 0, and
// one that the grid lacks gives ranks that every call refuses.
func (g *Grid) Shift(dim, by int) (from, to int) {
	if dim < 0 || dim >= len(g.dims) {
		return offGrid, offGrid
	}
	if g.periodic[dim] {
		by %= g.dims[dim]
	}
	return g.neighbor(dim, -by), g.neighbor(dim, by)
}

func (g *Grid) neighbor(dim, distance int) int {
	here, length := g.coord(dim), g.dims[dim]
	there := here + distance
	if g.periodic[dim] {
		there = (there + length) % length
	}
	if there < 0 || there >= length {
		return NoRank
	}
	return g.Rank() + (there-here)*g.stride(dim)
}
