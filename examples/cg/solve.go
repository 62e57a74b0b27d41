package main

import (
	"context"
	"math"
	"slices"

	"github.com/mca/mca/components/job"
)

// The benchmark fixes the number of steps of both methods.
const (
	powerSteps    = 15
	gradientSteps = 25
)

// A solver has one rank's block of the matrix's rows. Its vectors are the same block of theirs.
type solver struct {
	group *job.Group
	shift float64
	rows  [][]entry
	// whole has all of the vector that is being multiplied, and blocks is each rank's part of its memory.
	whole  []float64
	blocks [][]byte
	sum    []float64
}

func newSolver(g *job.Group, c class) *solver {
	start := func(rank int) int { return c.order * rank / g.Size() }
	s := &solver{
		group: g, shift: c.shift, rows: c.rows(start(g.Rank()), start(g.Rank()+1)),
		whole: make([]float64, c.order), sum: make([]float64, 1),
	}
	for rank := range g.Size() {
		s.blocks = append(s.blocks, job.Bytes(s.whole[start(rank):start(rank+1)]))
	}
	return s
}

// multiply sets product to the matrix times v.
func (s *solver) multiply(ctx context.Context, v, product []float64) error {
	if err := s.group.AllGatherV(ctx, job.Bytes(v), s.blocks); err != nil {
		return err
	}
	for i, row := range s.rows {
		sum := 0.0
		for _, e := range row {
			sum += e.value * s.whole[e.index]
		}
		product[i] = sum
	}
	return nil
}

func (s *solver) dot(ctx context.Context, a, b []float64) (float64, error) {
	sum := 0.0
	for i := range a {
		sum += a[i] * b[i]
	}
	s.sum[0] = sum
	err := job.AllReduce(ctx, s.group, s.sum, s.sum, job.Sum)
	return s.sum[0], err
}

// solve returns the z for which the matrix times z is nearly x, by the conjugate gradient method.
func (s *solver) solve(ctx context.Context, x []float64) ([]float64, error) {
	z, product := make([]float64, len(x)), make([]float64, len(x))
	residual, direction := slices.Clone(x), slices.Clone(x)
	rho, err := s.dot(ctx, residual, residual)
	if err != nil {
		return nil, err
	}
	for range gradientSteps {
		if err := s.multiply(ctx, direction, product); err != nil {
			return nil, err
		}
		curvature, err := s.dot(ctx, direction, product)
		if err != nil {
			return nil, err
		}
		alpha := rho / curvature
		for i := range z {
			z[i] += alpha * direction[i]
			residual[i] -= alpha * product[i]
		}
		nextRho, err := s.dot(ctx, residual, residual)
		if err != nil {
			return nil, err
		}
		beta := nextRho / rho
		for i := range direction {
			direction[i] = residual[i] + beta*direction[i]
		}
		rho = nextRho
	}
	return z, nil
}

// residualNorm returns the length of x less the matrix times z.
func (s *solver) residualNorm(ctx context.Context, x, z []float64) (float64, error) {
	difference := make([]float64, len(x))
	if err := s.multiply(ctx, z, difference); err != nil {
		return 0, err
	}
	for i := range difference {
		difference[i] -= x[i]
	}
	square, err := s.dot(ctx, difference, difference)
	return math.Sqrt(square), err
}

// An estimate is the outcome of one step of the inverse power method.
type estimate struct{ zeta, residual float64 }

// step estimates the eigenvalue from x, and replaces x with a better eigenvector.
func (s *solver) step(ctx context.Context, x []float64) (estimate, error) {
	z, err := s.solve(ctx, x)
	if err != nil {
		return estimate{}, err
	}
	residual, err := s.residualNorm(ctx, x, z)
	if err != nil {
		return estimate{}, err
	}
	xz, err := s.dot(ctx, x, z)
	if err != nil {
		return estimate{}, err
	}
	zz, err := s.dot(ctx, z, z)
	if err != nil {
		return estimate{}, err
	}
	for i := range x {
		x[i] = z[i] / math.Sqrt(zz)
	}
	return estimate{zeta: s.shift + 1/xz, residual: residual}, nil
}

// eigenvalue returns the same estimate on every rank.
func (s *solver) eigenvalue(ctx context.Context) (last estimate, err error) {
	x := slices.Repeat([]float64{1}, len(s.rows))
	for range powerSteps {
		if last, err = s.step(ctx, x); err != nil {
			break
		}
	}
	return last, err
}
