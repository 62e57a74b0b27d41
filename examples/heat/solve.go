package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"time"

	"github.com/mca/mca/components/job"
)

// A plan is what the command line asks for.
type plan struct {
	steps, every    int64
	folder, picture string
	showProgress    bool
	report          io.Writer
}

func (p plan) solve(ctx context.Context, j *job.Job) error {
	if j.Size() > side {
		return fmt.Errorf("the plate has %d rows, too few for %d ranks", side, j.Size())
	}
	if j.Rank() != 0 {
		p.report = io.Discard
	}
	s := newStrip(j.Group)
	checkpoints, err := p.begin(ctx, j, s)
	if err != nil {
		return err
	}
	if err := p.advance(ctx, s, checkpoints); err != nil {
		return err
	}
	plate, err := s.gather(ctx)
	if err != nil || j.Rank() != 0 {
		return err
	}
	sum := sha256.Sum256(job.Bytes(plate))
	if _, err := fmt.Fprintf(p.report, "checksum=%x\n", sum[:16]); err != nil || p.picture == "" {
		return err
	}
	return writePicture(p.picture, plate)
}

// begin leaves each strip's edges on their way to its neighbours: from a checkpoint, or newly sent.
func (p plan) begin(ctx context.Context, j *job.Job, s *strip) (*job.Checkpoints, error) {
	if p.folder == "" {
		return nil, s.sendEdges(ctx)
	}
	checkpoints, err := j.OpenCheckpoints(ctx, p.folder)
	if err != nil {
		return nil, err
	}
	switch found, err := checkpoints.Restore(ctx, s.read); {
	case err != nil:
		return nil, err
	case !found:
		return checkpoints, s.sendEdges(ctx)
	case s.step > p.steps:
		return nil, fmt.Errorf("the checkpoint in %q is at step %d, past -steps %d; use another folder to start afresh", p.folder, s.step, p.steps)
	}
	_, err = fmt.Fprintln(p.report, "resumed at step", s.step)
	return checkpoints, err
}

func (p plan) advance(ctx context.Context, s *strip, checkpoints *job.Checkpoints) error {
	defer p.progress("")
	var shown time.Time
	for s.step < p.steps {
		if time.Since(shown) > 100*time.Millisecond {
			p.progress(fmt.Sprintf("step %d of %d", s.step, p.steps))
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
		if checkpoints != nil && s.step%p.every == 0 {
			if err := checkpoints.Save(ctx, s.write); err != nil {
				return err
			}
		}
	}
	return s.receiveEdges(ctx)
}

// progress rewrites the terminal's line. A launcher passes on only whole lines, so it ends one and goes back up.
func (p plan) progress(text string) {
	if p.showProgress {
		fmt.Fprintf(p.report, "%s\x1b[K\x1b[A\n", text)
	}
}
