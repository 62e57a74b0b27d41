package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mca/mca/components/job"
)

const (
	dataTag = iota
	// endTag is on the empty message that follows the last numbered one.
	endTag
)

// circulate has rank 0 send until stop, with many messages under way, and the others pass them on.
func circulate(ctx context.Context, j *job.Job, stop <-chan time.Time, report io.Writer) error {
	next := (j.Rank() + 1) % j.Size()
	if j.Rank() != 0 {
		_, err := receiveAll(ctx, j, func(tag int, data []byte) error { return j.Send(ctx, next, tag, data) })
		return err
	}
	var sent, returned uint64
	used := &transportLog{rank: next}
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() (err error) {
		sent, err = sendAll(ctx, j, used, stop)
		return err
	})
	both.Go(func() (err error) {
		returned, err = receiveAll(ctx, j, func(int, []byte) error { return nil })
		return err
	})
	if err := both.Wait(); err != nil {
		return err
	}
	if returned != sent {
		return fmt.Errorf("%d messages went out, and %d came back", sent, returned)
	}
	_, err := fmt.Fprintf(report, "ok messages=%d transports=%s\n", returned, strings.Join(used.names, ","))
	return err
}

func sendAll(ctx context.Context, j *job.Job, used *transportLog, stop <-chan time.Time) (sent uint64, err error) {
	buf := make([]byte, largest)
	for {
		if err := j.Send(ctx, used.rank, dataTag, compose(buf, sent)); err != nil {
			return sent, err
		}
		sent++
		used.record(j.Stats())
		select {
		case <-stop:
			return sent, j.Send(ctx, used.rank, endTag, nil)
		default:
		}
	}
}

// receiveAll verifies each message from the previous rank and hands it to pass, the last one too.
func receiveAll(ctx context.Context, j *job.Job, pass func(tag int, data []byte) error) (received uint64, err error) {
	previous := (j.Rank() + j.Size() - 1) % j.Size()
	buf := make([]byte, largest)
	for ; ; received++ {
		status, err := j.Recv(ctx, previous, job.AnyTag, buf)
		if err != nil {
			return received, err
		}
		if status.Tag == endTag {
			return received, pass(endTag, nil)
		}
		if err := verify(buf[:status.Size], received); err != nil {
			return received, fmt.Errorf("rank %d: %w", j.Rank(), err)
		}
		if err := pass(dataTag, buf[:status.Size]); err != nil {
			return received, err
		}
	}
}
