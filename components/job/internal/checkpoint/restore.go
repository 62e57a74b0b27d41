package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/mca/mca/components/crcp"
	"github.com/mca/mca/components/onesided"
	"github.com/mca/mca/components/rte/agree"
)

// Restore fills the arrays from the newest intact checkpoint and hands its state to read. It reports whether there was one.
func (s *Store) Restore(ctx context.Context, read func(io.Reader) error) (found bool, err error) {
	err = s.pause(ctx, "restart", func(ctx context.Context, job crcp.PausedJob) error {
		var unreceived error
		if waiting := job.Drained(); len(waiting) > 0 {
			unreceived = fmt.Errorf("a message from rank %d has not been received, and would mix with those of a checkpoint", waiting[0].Rank)
		}
		if err := agree.Succeeded(ctx, job, unreceived); err != nil {
			return err
		}
		entries, err := onRank0(ctx, job, func() ([]entry, error) { return s.list(ctx, job, sameSize) })
		if err != nil || len(entries) == 0 {
			return err
		}
		chosen, err := s.choose(ctx, job, entries)
		if err != nil {
			return err
		}
		if err := s.wantSameSize(chosen); err != nil {
			return err
		}
		if s.rank == 0 {
			logChangedSettings(job.Host(), chosen.settings)
		}
		messages, err := readRank(s.folder.rankFile(chosen.Name, s.rank), chosen.Ranks[s.rank], s.size, func(r io.Reader, hasArrays bool) error {
			return s.readArraysAndState(r, hasArrays, read)
		})
		if err := agree.Succeeded(ctx, job, err); err != nil {
			return err
		}
		job.Replay(messages)
		found = true
		return nil
	})
	return found, err
}

func (s *Store) readArraysAndState(r io.Reader, hasArrays bool, read func(io.Reader) error) error {
	if !hasArrays {
		if s.rank == 0 && s.heap.HasArrays() {
			s.log.Warn().Msg("a checkpoint of version 1 holds no arrays, so they have only what the program reads into them")
		}
		return read(r)
	}
	err := s.heap.RestoreArrays(r)
	if err == nil || errors.Is(err, onesided.ErrArraysDiffer) {
		err = errors.Join(err, read(r))
	}
	return err
}

func (s *Store) choose(ctx context.Context, job crcp.PausedJob, entries []entry) (entry, error) {
	var damages []error
	for _, e := range entries {
		damage, err := s.findDamage(ctx, job, e, nil)
		if err != nil {
			return entry{}, err
		}
		if damage != nil {
			damages = append(damages, damage)
			continue
		}
		if len(damages) > 0 && s.rank == 0 {
			s.log.Warn().Err(errors.Join(damages...)).Str("checkpoint", e.Name).Msg("falling back to an earlier checkpoint")
		}
		return e, nil
	}
	return entry{}, fmt.Errorf("no checkpoint in %q is usable; to start afresh, move them away:\n%w", s.folder, errors.Join(damages...))
}

// findDamage has the ranks agree on whether a checkpoint is damaged. An *agree.Failure means that some rank could not tell.
func (s *Store) findDamage(ctx context.Context, job crcp.PausedJob, e entry, trusted os.FileInfo) (damage, err error) {
	if e.Damage != "" {
		return errors.New(e.Damage), nil
	}
	err = s.verifyShare(ctx, e, trusted)
	var mine string
	if isDamage(err) {
		mine, err = err.Error(), nil
	}
	all, err := agree.Gather(ctx, job, mine, err)
	if first := slices.IndexFunc(all, func(theirs string) bool { return theirs != "" }); first >= 0 {
		return errors.New(all[first]), nil
	}
	return nil, err
}

// verifyShare reads this rank's file, unless that still looks as trusted does. If the checkpoint is of a
// larger job, it also reads its share of the other files.
func (s *Store) verifyShare(ctx context.Context, e entry, trusted os.FileInfo) (err error) {
	if s.rank >= len(e.Ranks) {
		return nil
	}
	path := s.folder.rankFile(e.Name, s.rank)
	now, err := os.Stat(path)
	if err != nil || trusted == nil || now.Size() != trusted.Size() || !now.ModTime().Equal(trusted.ModTime()) {
		s.intact[e.Name], err = verifyRank(ctx, path, e.Ranks[s.rank], &s.progress)
	}
	for rank := s.rank + s.size; err == nil && rank < len(e.Ranks); rank += s.size {
		_, err = verifyRank(ctx, s.folder.rankFile(e.Name, rank), e.Ranks[rank], &s.progress)
	}
	return err
}
