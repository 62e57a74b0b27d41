package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"time"
	"unsafe"

	"github.com/mca/mca/components/job"
)

const (
	ballTag = iota
	// countTag tells rank 1 how many round trips the next batch has. None ends a size.
	countTag
)

const (
	warmUpTrips = 3
	// A batch doubles until it takes batchTime, or has mostTrips.
	batchTime = 7 * time.Millisecond
	mostTrips = 1 << 20
	// Batches are timed for sampleTime, within these bounds on their number.
	sampleTime                 = 300 * time.Millisecond
	fewestBatches, mostBatches = 3, 200
)

// A player is one rank's side of the game at one size.
type player struct {
	group   *job.Group
	out, in []byte
}

func measure(ctx context.Context, g *job.Group, sizes []int, report io.Writer) error {
	if g.Size() != 2 {
		return fmt.Errorf("it takes 2 ranks, and the job has %d", g.Size())
	}
	for _, size := range sizes {
		p := player{g, payload(size, g.Rank()), pageAligned(size)}
		clear(p.in)
		var err error
		if g.Rank() == 0 {
			err = p.lead(ctx, report)
		} else {
			err = p.answer(ctx)
		}
		if err != nil {
			return err
		}
		if !bytes.Equal(p.in, payload(size, 1-g.Rank())) {
			return fmt.Errorf("a message of %d bytes arrived damaged", size)
		}
	}
	return nil
}

func pageAligned(size int) []byte {
	page := os.Getpagesize()
	room := make([]byte, size+page)
	return room[page-int(uintptr(unsafe.Pointer(&room[0]))%uintptr(page)):][:size]
}

func payload(size, rank int) []byte {
	data := pageAligned(size)
	for i := range data {
		data[i] = byte(i%251 + rank)
	}
	return data
}

// lead reports the median batch.
func (p player) lead(ctx context.Context, report io.Writer) error {
	trips, err := p.warmUp(ctx)
	if err != nil {
		return err
	}
	batches := make([]time.Duration, 0, mostBatches)
	for start := time.Now(); len(batches) < fewestBatches || len(batches) < mostBatches && time.Since(start) < sampleTime; {
		took, err := p.batch(ctx, trips)
		if err != nil {
			return err
		}
		batches = append(batches, took)
	}
	if _, err := p.batch(ctx, 0); err != nil {
		return err
	}
	slices.Sort(batches)
	micros := batches[len(batches)/2].Seconds() * 1e6 / float64(2*trips)
	_, err = fmt.Fprintf(report, "%d %.3f %.1f\n", len(p.out), micros, float64(len(p.out))/micros)
	return err
}

// warmUp returns the number of round trips for a batch.
func (p player) warmUp(ctx context.Context) (int64, error) {
	if _, err := p.batch(ctx, warmUpTrips); err != nil {
		return 0, err
	}
	for trips := int64(1); trips < mostTrips; trips *= 2 {
		if took, err := p.batch(ctx, trips); err != nil || took >= batchTime {
			return trips, err
		}
	}
	return mostTrips, nil
}

func (p player) batch(ctx context.Context, trips int64) (time.Duration, error) {
	if err := p.group.Send(ctx, 1, countTag, job.Bytes([]int64{trips})); err != nil {
		return 0, err
	}
	start := time.Now()
	for range trips {
		if err := p.group.Send(ctx, 1, ballTag, p.out); err != nil {
			return 0, err
		}
		if _, err := p.group.Recv(ctx, 1, ballTag, p.in); err != nil {
			return 0, err
		}
	}
	return time.Since(start), nil
}

func (p player) answer(ctx context.Context) error {
	trips := make([]int64, 1)
	for {
		if _, err := p.group.Recv(ctx, 0, countTag, job.Bytes(trips)); err != nil || trips[0] == 0 {
			return err
		}
		for range trips[0] {
			if _, err := p.group.Recv(ctx, 0, ballTag, p.in); err != nil {
				return err
			}
			if err := p.group.Send(ctx, 0, ballTag, p.out); err != nil {
				return err
			}
		}
	}
}
