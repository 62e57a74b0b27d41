package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"time"

	"github.com/mca/mca/components/job"
)

// options holds what the command line asks for.
type options struct {
	steps, every    int64
	folder, picture string
	showProgress    bool
	report          io.Writer
}

func (o options) solve(ctx context.Context, j *job.Job) error {
	if j.Size() > side {
		return fmt.Errorf("the plate has %d rows, too few for %d ranks", side, j.Size())
	}
	if j.Rank() != 0 {
		o.report = io.Discard
	}
	s := newStrip(j.Group)
	checkpoints, err := o.begin(ctx, j, s)
	if err != nil {
		return err
	}
	if err := o.advance(ctx, s, checkpoints); err != nil {
		return err
	}
	plate, err := s.gather(ctx)
	if err != nil || j.Rank() != 0 {
		return err
	}
	sum := sha256.Sum256(job.Bytes(plate))
	if _, err := fmt.Fprintf(o.report, "checksum=%x\n", sum[:16]); err != nil || o.picture == "" {
		return err
	}
	return writePicture(o.picture, plate)
}

// begin leaves each strip's edges on their way to its neighbours: from a checkpoint, or newly sent.
func (o options) begin(ctx context.Context, j *job.Job, s *strip) (*job.Checkpoints, error) {
	if o.folder == "" {
		return nil, s.sendEdges(ctx)
	}
	checkpoints, err := j.OpenCheckpoints(ctx, o.folder)
	if err != nil {
		return nil, err
	}
	found, err := checkpoints.Restore(ctx, s.read)
	switch {
	case err != nil:
		return nil, err
	case !found:
		return checkpoints, s.sendEdges(ctx)
	case s.step > o.steps:
		return nil, fmt.Errorf("the checkpoint in %q is at step %d, past -steps %d; use another folder to start afresh", o.folder, s.step, o.steps)
	}
	_, err = fmt.Fprintln(o.report, "resumed at step", s.step)
	return checkpoints, err
}

func (o options) advance(ctx context.Context, s *strip, checkpoints *job.Checkpoints) error {
	defer o.progress("")
	var shown time.Time
	for s.step < o.steps {
		if time.Since(shown) > 100*time.Millisecond {
			o.progress(fmt.Sprintf("step %d of %d", s.step, o.steps))
			shown = time.Now()
		}
		if err := s.receiveEdges(ctx); err != nil {
			return err
		}
		s.diffuse()
		if err := s.sendEdges(ctx); err != nil {
			return err
		}
		// The edges are in transit now, and become part of the checkpoint.
		if checkpoints != nil && s.step%o.every == 0 {
			if err := checkpoints.Save(ctx, s.write); err != nil {
				return err
			}
		}
	}
	return s.receiveEdges(ctx)
}

// progress rewrites the terminal's line. A launcher passes on only whole lines, so it ends one and goes back up.
func (o options) progress(text string) {
	if o.showProgress {
		fmt.Fprintf(o.report, "%s\x1b[K\x1b[A\n", text)
	}
}
