package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/mca/mca/components/crcp"
	"github.com/mca/mca/components/rte/agree"
)

// prune removes checkpoints, given newest first, once there are more than keep: the damaged ones, and those
// older than keep intact ones. It removes none unless one is intact. It returns those that stay.
// A checkpoint that cannot be read or removed draws a warning; an error means that the ranks are out of step.
func (s *Store) prune(ctx context.Context, job crcp.PausedJob, entries []entry, keep int) ([]entry, error) {
	if len(entries) <= keep {
		return entries, nil
	}
	var kept, surplus []entry
	for i, e := range entries {
		if len(kept) == keep {
			surplus = append(surplus, entries[i:]...)
			break
		}
		damage, err := s.findDamage(ctx, job, e, s.intact[e.Name])
		switch {
		case agree.AllKnow(err):
			s.warnIfNotRemoved(err)
			return entries, nil
		case err != nil:
			return nil, err
		case damage != nil:
			surplus = append(surplus, e)
		default:
			kept = append(kept, e)
		}
	}
	if len(kept) == 0 {
		return entries, nil
	}
	for _, e := range surplus {
		delete(s.intact, e.Name)
		if s.holdsLock() {
			s.warnIfNotRemoved(s.folder.markAsLeftover(e.Name, cmp.Or(len(e.Ranks), s.size)))
		}
	}
	s.removeLeftovers()
	return kept, nil
}

// holdsLock comes before each removal, since the folder may be another job's by then.
func (s *Store) holdsLock() bool { return s.rank == 0 && s.lock.held() }

// removeLeftovers removes the leftovers: checkpoints marked for removal, and those that were never committed.
func (s *Store) removeLeftovers() {
	if !s.holdsLock() {
		return
	}
	found, err := os.ReadDir(string(s.folder))
	for _, item := range found {
		if item.IsDir() && temporaryName.MatchString(item.Name()) && s.holdsLock() {
			err = errors.Join(err, removeLeftover(s.folder.path(item.Name())))
			s.progress.note()
		}
	}
	s.warnIfNotRemoved(err)
}

func (s *Store) warnIfNotRemoved(err error) {
	if err != nil && s.rank == 0 {
		s.log.Warn().Err(err).Msg("cannot remove an old checkpoint")
	}
}

// markAsLeftover gives a checkpoint a temporary name, so that it goes in one step, unless it holds anything that we did not write.
// One file that begins as ours do is proof enough, since damage can strike the start of another.
func (f folder) markAsLeftover(name string, ranks int) error {
	info, err := os.Lstat(f.path(name))
	if err != nil || !info.IsDir() {
		return err
	}
	items, err := os.ReadDir(f.path(name))
	if err != nil {
		return err
	}
	written := map[string]bool{manifestName: true}
	for rank := range ranks {
		written[rankFileName(rank)] = true
	}
	foreign := func(item os.DirEntry) bool { return !item.Type().IsRegular() || !written[item.Name()] }
	if slices.ContainsFunc(items, foreign) || len(items) > 0 && !hasCheckpointFile(f.path(name), items) {
		return nil
	}
	return os.Rename(f.path(name), f.path(temporaryFor(name)))
}

func removeLeftover(leftover string) error {
	items, err := os.ReadDir(leftover)
	foreign := false
	for _, item := range items {
		if expectedPrefix(item) == "" {
			foreign = true
		} else {
			err = errors.Join(err, os.Remove(filepath.Join(leftover, item.Name())))
		}
	}
	if err != nil || foreign {
		return err
	}
	return os.Remove(leftover)
}
