// Package checkpoint stores a job's checkpoints in a folder that its ranks share. The calls of a Store
// are collective. docs/checkpoints.md describes the format.
package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/mca/mca/components/crcp"
)

// A Store is one rank's hold on a folder.
type Store struct {
	coordinator crcp.Coordinator
	rank, size  int
	folder      folder
	// lock is rank 0's alone, since only it commits and removes.
	lock *folderLock
	// sound has this rank's files as they looked when it wrote or verified them, by checkpoint. Pauses take
	// turns, which guards it.
	sound map[string]os.FileInfo
}

// pause runs work in a quiet job, if all ranks have come for the same purpose.
func (s *Store) pause(ctx context.Context, purpose string, work func(context.Context, crcp.Quiet) error) error {
	return s.coordinator.Pause(ctx, purpose, func(ctx context.Context, q crcp.Quiet) error {
		all, err := share(ctx, q, s.rank, purpose, nil)
		if err != nil {
			return err
		}
		if other := slices.IndexFunc(all, func(theirs string) bool { return theirs != all[0] }); other >= 0 {
			return fmt.Errorf("the ranks made different calls: %s on rank 0, and %s on rank %d", all[0], all[other], other)
		}
		return work(ctx, q)
	})
}

// Open makes the folder, locks it until the coordinator closes, and checks that its checkpoints suit the job.
func Open(ctx context.Context, coordinator crcp.Coordinator, rank, size int, path string) (*Store, error) {
	s := &Store{coordinator: coordinator, rank: rank, size: size, sound: map[string]os.FileInfo{}}
	err := s.pause(ctx, "open", func(ctx context.Context, q crcp.Quiet) error {
		absolute, err := filepath.Abs(path)
		if s.folder = folder(absolute); path == "" {
			err = errors.New("the folder has no name")
		}
		if err == nil && s.folder.isCheckpoint() {
			err = fmt.Errorf("%q is one checkpoint; give the folder that holds it", s.folder)
		}
		if err == nil && rank == 0 {
			s.lock = s.folder.newLock()
			q.Host().OnClose(func(context.Context) error { return s.lock.Unlock() })
			_, err = s.list(ctx, q)
		}
		if err := agree(ctx, q, rank, err); err != nil {
			return err
		}
		_, err = os.Stat(s.folder.path(lockName))
		return agree(ctx, q, rank, unshared(err))
	})
	if err == nil {
		return s, nil
	}
	if s.lock != nil {
		err = errors.Join(err, s.lock.Unlock())
	}
	return nil, err
}

// list is how rank 0 begins each call: it sees to the lock, and returns the checkpoints.
func (s *Store) list(ctx context.Context, q crcp.Quiet) ([]entry, error) {
	if err := s.lock.hold(ctx, crcp.LockWait.Get(q.Host().Snapshot())); err != nil {
		return nil, err
	}
	return s.folder.list(s.size)
}

// unshared explains why a rank cannot see what rank 0 has just made.
func unshared(err error) error {
	if errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("all ranks must share one checkpoint folder: %w", err)
	}
	return err
}

// Save commits a checkpoint without the messages that are void, and then removes those that are no longer needed.
func (s *Store) Save(ctx context.Context, void func(crcp.Message) bool, state func(io.Writer) error) error {
	return s.pause(ctx, "checkpoint", func(ctx context.Context, q crcp.Quiet) error {
		d, err := lead(ctx, q, s.rank, func() (draft, error) {
			older, err := s.list(ctx, q)
			if err != nil {
				return draft{}, err
			}
			// Leftovers go first as well, since they may hold the room that this one needs.
			s.sweep(q)
			return s.folder.begin(older, crcp.Keep.Get(q.Host().Snapshot()))
		})
		if err != nil {
			return err
		}
		defer s.sweep(q)
		if err := s.write(ctx, q, d, slices.DeleteFunc(slices.Clone(q.Drained()), void), state); err != nil {
			return err
		}
		return s.retireOld(ctx, q, d)
	})
}

func (s *Store) write(ctx context.Context, q crcp.Quiet, d draft, messages []crcp.Message, state func(io.Writer) error) error {
	path := s.folder.rankFile(d.Temporary, s.rank)
	var mine seal
	var written os.FileInfo
	_, err := os.Stat(filepath.Dir(path))
	if err = unshared(err); err == nil {
		mine, err = writeRank(ctx, path, messages, state)
	}
	if err == nil {
		written, err = os.Stat(path)
	}
	seals, err := share(ctx, q, s.rank, mine, err)
	if err != nil {
		return err
	}
	if s.rank == 0 {
		err = s.folder.commit(d, seals)
	}
	if err = agree(ctx, q, s.rank, err); err == nil {
		s.sound[d.Name] = written
	}
	return err
}

// retireOld finds the checkpoints that are older than enough sound ones.
func (s *Store) retireOld(ctx context.Context, q crcp.Quiet, d draft) error {
	older, wanted := d.Older, d.Keep-1
	for ; wanted > 0 && len(older) > wanted; older = older[1:] {
		damage, err := s.examine(ctx, q, older[0], s.sound[older[0].Name])
		if err != nil {
			return err
		}
		if damage == nil {
			wanted--
		}
	}
	if wanted > 0 {
		return nil
	}
	for _, e := range older {
		if delete(s.sound, e.Name); s.rank == 0 {
			warnOfRemains(q, s.folder.retire(e.Name))
		}
	}
	return nil
}

func (s *Store) sweep(q crcp.Quiet) {
	if s.rank == 0 {
		warnOfRemains(q, s.folder.sweep())
	}
}

func warnOfRemains(q crcp.Quiet, err error) {
	if err != nil {
		q.Host().Logger().Warn().Err(err).Msg("cannot remove an old checkpoint")
	}
}

// examine has the ranks agree on whether a checkpoint is damaged. A rank reads its file, unless that
// still looks as trusted does.
func (s *Store) examine(ctx context.Context, q crcp.Quiet, e entry, trusted os.FileInfo) (damage, err error) {
	if e.Damage != "" {
		return errors.New(e.Damage), nil
	}
	path := s.folder.rankFile(e.Name, s.rank)
	if now, err := os.Stat(path); err != nil || trusted == nil || now.Size() != trusted.Size() || !now.ModTime().Equal(trusted.ModTime()) {
		s.sound[e.Name], damage = verifyRank(ctx, path, e.Ranks[s.rank])
	}
	err = agree(ctx, q, s.rank, damage)
	if damage != nil && errors.Is(damage, ctx.Err()) {
		return nil, damage // the file may be sound
	}
	if found, ok := errors.AsType[rankError](err); ok {
		return found.err, nil
	}
	return nil, err
}

// Restore hands over the newest sound checkpoint, and reports whether there was one.
func (s *Store) Restore(ctx context.Context, state func(io.Reader) error) (found bool, err error) {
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
		messages, err := readRank(s.folder.rankFile(chosen.Name, s.rank), s.size, state)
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
			q.Host().Logger().Warn().Err(errors.Join(damages...)).Str("checkpoint", e.Name).Msg("falling back to an earlier checkpoint")
		}
		return e, nil
	}
	return entry{}, fmt.Errorf("no checkpoint in %q is usable; to start afresh, move them away:\n%w", s.folder, errors.Join(damages...))
}
