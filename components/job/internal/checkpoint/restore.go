package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/mca/mca/components/crcp"
)

// Restore hands over the newest sound checkpoint, and reports whether there was one. The stream that read
// gets has the arrays and then the state, or in version 1 only the state.
func (s *Store) Restore(ctx context.Context, read func(r io.Reader, hasArrays bool) error) (found bool, err error) {
	err = s.pause(ctx, "restart", func(ctx context.Context, q crcp.Quiet) error {
		var stray error
		if waiting := q.Drained(); len(waiting) > 0 {
			stray = fmt.Errorf("a message from rank %d has not been received, and would mix with those of a checkpoint", waiting[0].Rank)
		}
		if err := agree(ctx, q, s.rank, stray); err != nil {
			return err
		}
		entries, err := lead(ctx, q, s.rank, func() ([]entry, error) { return s.list(ctx, q) })
		if err != nil || len(entries) == 0 {
			return err
		}
		chosen, err := s.choose(ctx, q, entries)
		if err != nil {
			return err
		}
		if s.rank == 0 {
			logChangedSettings(q.Host(), chosen.settings)
		}
		messages, err := readRank(s.folder.rankFile(chosen.Name, s.rank), chosen.Ranks[s.rank], s.size, read)
		if err := agree(ctx, q, s.rank, err); err != nil {
			return err
		}
		q.Replay(messages)
		found = true
		return nil
	})
	return found, err
}

func (s *Store) choose(ctx context.Context, q crcp.Quiet, entries []entry) (entry, error) {
	var damages []error
	for _, e := range entries {
		damage, err := s.examine(ctx, q, e, nil)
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

// examine has the ranks agree on whether a checkpoint is damaged. A rank reads its file, unless that
// still looks as trusted does. A rankError means that some rank could not tell.
func (s *Store) examine(ctx context.Context, q crcp.Quiet, e entry, trusted os.FileInfo) (damage, err error) {
	if e.Damage != "" {
		return errors.New(e.Damage), nil
	}
	path := s.folder.rankFile(e.Name, s.rank)
	now, err := os.Stat(path)
	if err != nil || trusted == nil || now.Size() != trusted.Size() || !now.ModTime().Equal(trusted.ModTime()) {
		s.sound[e.Name], err = verifyRank(ctx, path, e.Ranks[s.rank])
	}
	var mine string
	if isDamage(err) {
		mine, err = err.Error(), nil
	}
	all, err := share(ctx, q, s.rank, mine, err)
	if first := slices.IndexFunc(all, func(theirs string) bool { return theirs != "" }); first >= 0 {
		return errors.New(all[first]), nil
	}
	return nil, err
}
