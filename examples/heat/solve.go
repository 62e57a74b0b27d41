package main

import (
	"context"
	"crypto/sha256"
	"errors"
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
	if err := o.advance(ctx, j, s, checkpoints); err != nil {
		return err
	}
	if s.step < o.steps {
		_, err := fmt.Fprintln(o.report, "stopped at step", s.step)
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

// begin resumes from the folder's checkpoint if there is one, however many ranks saved it.
func (o options) begin(ctx context.Context, j *job.Job, s *strip) (*job.Checkpoints, error) {
	if o.folder == "" {
		return nil, nil
	}
	found, err := j.ReadCheckpoint(ctx, o.folder, s.readOverlaps)
	if errors.Is(err, job.ErrTiedToRanks) {
		found, err = o.restoreWithEdges(ctx, j, s)
	}
	if err != nil {
		return nil, err
	}
	if s.step > o.steps {
		return nil, fmt.Errorf("the checkpoint in %q is at step %d, past -steps %d; use another folder to start afresh", o.folder, s.step, o.steps)
	}
	if found {
		fmt.Fprintln(o.report, "resumed at step", s.step)
	}
	return j.OpenCheckpoints(ctx, o.folder)
}

// restoreWithEdges resumes from a checkpoint that has the edges in transit, which takes the same number of ranks.
func (o options) restoreWithEdges(ctx context.Context, j *job.Job, s *strip) (found bool, err error) {
	checkpoints, err := j.OpenCheckpoints(ctx, o.folder)
	if err != nil {
		return false, err
	}
	found, err = checkpoints.Restore(ctx, func(r io.Reader) error { return s.read(r, s.first, s.rows) })
	if err != nil {
		return false, err
	}
	return found, s.receiveEdges(ctx)
}

// advance takes steps until the last one, or until the job is told to stop and has saved.
func (o options) advance(ctx context.Context, j *job.Job, s *strip, checkpoints *job.Checkpoints) error {
	defer o.progress("")
	var shown time.Time
	for s.step < o.steps {
		if time.Since(shown) > 100*time.Millisecond {
			o.progress(fmt.Sprintf("step %d of %d", s.step, o.steps))
			shown = time.Now()
		}
		if err := s.exchangeEdges(ctx); err != nil {
			return err
		}
		s.diffuse()
		if checkpoints == nil {
			continue
		}
		stop, err := j.Stopping(ctx)
		// No edge is in transit here, so any number of ranks can resume.
		if err == nil && (stop || s.step%o.every == 0) {
			err = checkpoints.Save(ctx, s.write)
		}
		if err != nil || stop {
			return err
		}
	}
	return nil
}

// progress rewrites the terminal's line. A launcher passes on only whole lines, so it ends one and goes back up.
func (o options) progress(text string) {
	if o.showProgress {
		fmt.Fprintf(o.report, "%s\x1b[K\x1b[A\n", text)
	}
}
