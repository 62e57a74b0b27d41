package job_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"

	"github.com/mca/mca/components/job"
)

func runExample(ranks int, body func(context.Context, *job.Group) error) {
	err := job.RunInProcess(context.Background(), ranks, defaults, func(ctx context.Context, j *job.Job) error {
		return body(ctx, j.Group)
	})
	if err != nil {
		log.Fatal(err)
	}
}

// joinAll returns the values of all ranks, one rank's after another's.
func joinAll(ctx context.Context, g *job.Group, mine []float64) ([]float64, error) {
	counts := make([]int, g.Size())
	if err := g.AllGather(ctx, job.Bytes([]int{len(mine)}), job.Bytes(counts)); err != nil {
		return nil, err
	}
	shares, buffers := make([][]float64, g.Size()), make([][]byte, g.Size())
	for rank, count := range counts {
		shares[rank] = make([]float64, count)
		buffers[rank] = job.Bytes(shares[rank])
	}
	err := g.AllGatherV(ctx, job.Bytes(mine), buffers)
	return slices.Concat(shares...), err
}

func ExampleGroup_AllGatherV() {
	runExample(4, func(ctx context.Context, g *job.Group) error {
		all, err := joinAll(ctx, g, slices.Repeat([]float64{float64(g.Rank())}, g.Rank()))
		if g.Rank() == 0 {
			fmt.Println(all)
		}
		return err
	})
	// Output: [1 2 2 3 3 3]
}

// Each rank learns where its part of a file begins.
func ExampleExclusiveScan() {
	runExample(3, func(ctx context.Context, g *job.Group) error {
		length, offset := []int{100 + g.Rank()}, []int{0}
		err := job.ExclusiveScan(ctx, g, length, offset, job.Sum)
		fmt.Println("rank", g.Rank(), "writes at", offset[0])
		return err
	})
	// Unordered output:
	// rank 0 writes at 0
	// rank 1 writes at 100
	// rank 2 writes at 201
}

func ExampleGatherValues() {
	runExample(2, func(ctx context.Context, g *job.Group) error {
		type report struct {
			Rank  int
			Words map[string]int
		}
		reports, err := job.GatherValues(ctx, g, 0, report{g.Rank(), map[string]int{"the": 7}})
		if g.Rank() == 0 {
			fmt.Println(reports)
		}
		return err
	})
	// Output: [{0 map[the:7]} {1 map[the:7]}]
}

func handleEach(ctx context.Context, requests []*job.Request, handle func(int, job.Status)) error {
	for {
		i, status, err := job.WaitAny(ctx, requests...)
		if errors.Is(err, job.ErrNoRequests) {
			return nil
		}
		if err != nil {
			return err
		}
		handle(i, status)
	}
}

func ExampleWaitAny() {
	runExample(3, func(ctx context.Context, g *job.Group) error {
		if g.Rank() != 0 {
			return g.Send(ctx, 0, 0, make([]byte, g.Rank()))
		}
		var requests []*job.Request
		for from := 1; from < g.Size(); from++ {
			request, err := g.StartRecv(ctx, from, 0, make([]byte, 10))
			if err != nil {
				return err
			}
			requests = append(requests, request)
		}
		return handleEach(ctx, requests, func(i int, status job.Status) { fmt.Println("request", i, "has size", status.Size) })
	})
	// Unordered output:
	// request 0 has size 1
	// request 1 has size 2
}

func ExampleGrid_Shift() {
	runExample(6, func(ctx context.Context, g *job.Group) error {
		const tag = 0
		lastRow, rowAbove := []int{g.Rank()}, []int{-1}

		grid, err := g.Grid(ctx, []int{0, 0}, nil) // 6 ranks make 3 rows of 2
		if err != nil {
			return err
		}
		above, below := grid.Shift(0, 1)
		_, err = grid.SendRecv(ctx, below, tag, job.Bytes(lastRow), above, tag, job.Bytes(rowAbove))

		if grid.Coords()[1] == 1 {
			fmt.Println(grid.Coords(), "got", rowAbove)
		}
		return err
	})
	// Unordered output:
	// [0 1] got [-1]
	// [1 1] got [1]
	// [2 1] got [3]
}
