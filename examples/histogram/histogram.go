package main

import (
	"context"
	"fmt"
	"io"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/mca/mca/components/job"
)

// A sample is the number of heads among so many coins.
const (
	coins = 20
	bins  = coins + 1
)

// binOf depends only on the sample's number, so any rank can take any sample.
func binOf(sample int) int {
	return bits.OnesCount64(rand.NewPCG(uint64(sample), 0).Uint64() >> (64 - coins))
}

// batchSize is how many samples a rank counts by itself before it adds them to the histogram. An add
// on another host takes a round trip over the network, which is too much for each sample.
const batchSize = 10_000

func countBatch(first, end int) (counts [bins]int64) {
	for sample := first; sample < end; sample++ {
		counts[binOf(sample)]++
	}
	return counts
}

// count counts this rank's share of the samples. It returns the whole histogram on rank 0.
func count(ctx context.Context, j *job.Job, samples int) ([]int64, error) {
	locate := func(bin int) (rank, index int) { return bin % j.Size(), bin / j.Size() }
	histogram, err := job.Alloc[int64](ctx, j, (bins+j.Size()-1)/j.Size())
	if err != nil {
		return nil, err
	}
	for first := j.Rank() * batchSize; first < samples; first += j.Size() * batchSize {
		for bin, n := range countBatch(first, min(first+batchSize, samples)) {
			rank, index := locate(bin)
			if _, err := job.Add(histogram, rank, index, n); err != nil {
				return nil, err
			}
		}
	}
	if err := j.Barrier(ctx); err != nil {
		return nil, err
	}
	var counts []int64
	if j.Rank() == 0 {
		counts = make([]int64, bins)
		for bin := range counts {
			rank, index := locate(bin)
			if err := histogram.Get(rank, index, counts[bin:bin+1]); err != nil {
				return nil, err
			}
		}
	}
	// Free keeps the other ranks, and so their bins, until rank 0 has read them.
	return counts, histogram.Free(ctx)
}

func verify(counts []int64, samples int) error {
	serial := make([]int64, bins)
	for sample := range samples {
		serial[binOf(sample)]++
	}
	if !slices.Equal(counts, serial) {
		return fmt.Errorf("the ranks counted %v, but a serial count gives %v", counts, serial)
	}
	return nil
}

func draw(out io.Writer, counts []int64) {
	const width = 60
	fmt.Fprintf(out, "heads among %d coins\n", coins)
	for heads, n := range counts {
		fmt.Fprintln(out, strings.TrimRight(fmt.Sprintf("%2d %9d %s", heads, n, strings.Repeat("#", int(n*width/slices.Max(counts)))), " "))
	}
}
