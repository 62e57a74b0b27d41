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
	dataTag = iota
	// countTag tells rank 1 how many round trips the next batch has. 0 ends a size.
	countTag
)

const (
	warmUpTrips = 3
	// A batch doubles until it takes batchTime, or has maxTrips.
	batchTime = 7 * time.Millisecond
	maxTrips  = 1 << 20
	// Batches are timed for sampleTime, within these bounds on their number.
	sampleTime             = 300 * time.Millisecond
	minBatches, maxBatches = 3, 200
)

// An endpoint is one rank's buffers for one size.
type endpoint struct {
	group   *job.Group
	out, in []byte
}

func measure(ctx context.Context, g *job.Group, sizes []int, report io.Writer) error {
	if g.Size() != 2 {
		return fmt.Errorf("it takes 2 ranks, and the job has %d", g.Size())
	}
	for _, size := range sizes {
		e := endpoint{g, payload(size, g.Rank()), pageAligned(size)}
		clear(e.in)
		var err error
		if g.Rank() == 0 {
			err = e.sendAndTime(ctx, report)
		} else {
			err = e.echo(ctx)
		}
		if err != nil {
			return err
		}
		if !bytes.Equal(e.in, payload(size, 1-g.Rank())) {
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

// sendAndTime reports the median batch.
func (e endpoint) sendAndTime(ctx context.Context, report io.Writer) error {
	trips, err := e.warmUp(ctx)
	if err != nil {
		return err
	}
	batches := make([]time.Duration, 0, maxBatches)
	for start := time.Now(); len(batches) < minBatches || len(batches) < maxBatches && time.Since(start) < sampleTime; {
		took, err := e.batch(ctx, trips)
		if err != nil {
			return err
		}
		batches = append(batches, took)
	}
	if _, err := e.batch(ctx, 0); err != nil {
		return err
	}
	slices.Sort(batches)
	micros := batches[len(batches)/2].Seconds() * 1e6 / float64(2*trips)
	_, err = fmt.Fprintf(report, "%d %.3f %.1f\n", len(e.out), micros, float64(len(e.out))/micros)
	return err
}

// warmUp returns the number of round trips for a batch.
func (e endpoint) warmUp(ctx context.Context) (int64, error) {
	if _, err := e.batch(ctx, warmUpTrips); err != nil {
		return 0, err
	}
	for trips := int64(1); trips < maxTrips; trips *= 2 {
		took, err := e.batch(ctx, trips)
		if err != nil || took >= batchTime {
			return trips, err
		}
	}
	return maxTrips, nil
}

func (e endpoint) batch(ctx context.Context, trips int64) (time.Duration, error) {
	if err := e.group.Send(ctx, 1, countTag, job.Bytes([]int64{trips})); err != nil {
		return 0, err
	}
	start := time.Now()
	for range trips {
		if err := e.group.Send(ctx, 1, dataTag, e.out); err != nil {
			return 0, err
		}
		if _, err := e.group.Recv(ctx, 1, dataTag, e.in); err != nil {
			return 0, err
		}
	}
	return time.Since(start), nil
}

func (e endpoint) echo(ctx context.Context) error {
	trips := make([]int64, 1)
	for {
		if _, err := e.group.Recv(ctx, 0, countTag, job.Bytes(trips)); err != nil || trips[0] == 0 {
			return err
		}
		for range trips[0] {
			if _, err := e.group.Recv(ctx, 0, dataTag, e.in); err != nil {
				return err
			}
			if err := e.group.Send(ctx, 0, dataTag, e.out); err != nil {
				return err
			}
		}
	}
}
