// Package checkpoint stores a job's checkpoints in a folder that its processes, or ranks, share.
// All ranks make each call of a Store together. docs/checkpoints.md describes the format.
package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/rs/zerolog"

	"github.com/mca/mca/components/crcp"
	"github.com/mca/mca/components/onesided"
	"github.com/mca/mca/components/rte/agree"
)

// A Store is one rank's access to a folder.
type Store struct {
	coordinator crcp.Coordinator
	heap        *onesided.Heap
	log         *zerolog.Logger
	rank, size  int
	folder      folder
	// lock is rank 0's alone, since only it commits and removes.
	lock *folderLock
	// newest is the highest number that rank 0 has seen in the folder under its lock. Before the first look, any will do.
	newest int64
	// intact has this rank's files as they looked when it wrote or verified them, by checkpoint. Pauses take
	// turns, which guards it.
	intact map[string]os.FileInfo
}

// pause runs work in a paused job, if all ranks have come for the same purpose.
func (s *Store) pause(ctx context.Context, purpose string, work func(context.Context, crcp.PausedJob) error) error {
	return s.coordinator.Pause(ctx, purpose, func(ctx context.Context, job crcp.PausedJob) error {
		purposes, err := agree.Gather(ctx, job, purpose, nil)
		if err != nil {
			return err
		}
		err = agree.Same(purposes, func(first string, rank int, other string) error {
			return fmt.Errorf("the ranks made different calls: %s on rank 0, and %s on rank %d", first, other, rank)
		})
		if err != nil {
			return err
		}
		return work(ctx, job)
	})
}

// onRank0 runs step on rank 0, and gives every rank its result. Unexported fields stay on rank 0.
func onRank0[T any](ctx context.Context, job crcp.PausedJob, step func() (T, error)) (result T, err error) {
	if job.Rank() == 0 {
		result, err = step()
	}
	all, err := agree.Gather(ctx, job, result, err)
	if err != nil || job.Rank() == 0 {
		return result, err
	}
	return all[0], nil
}

// Stores holds the folders that a rank has opened. The zero value is ready to use.
type Stores struct {
	// Pauses take turns, which guards it.
	opened []*Store
}

// Open makes the folder, locks it until the coordinator closes, and checks that its checkpoints suit the job.
// A folder that is open already keeps its Store, and so its lock.
func (all *Stores) Open(ctx context.Context, coordinator crcp.Coordinator, heap *onesided.Heap, rank, size int, path string) (*Store, error) {
	s := &Store{coordinator: coordinator, heap: heap, rank: rank, size: size, newest: math.MaxInt64, intact: map[string]os.FileInfo{}}
	err := s.pause(ctx, "open", func(ctx context.Context, job crcp.PausedJob) error {
		var invalid error
		s.folder, invalid = folderAt(path)
		if known := slices.IndexFunc(all.opened, s.sameFolder); known >= 0 {
			s = all.opened[known]
			return s.open(ctx, job, invalid)
		}
		s.lock, s.log = s.folder.newLock(), job.Host().Logger()
		if err := s.open(ctx, job, invalid); err != nil {
			return errors.Join(err, s.lock.release())
		}
		job.Host().OnClose(func(context.Context) error { return s.lock.Unlock() })
		all.opened = append(all.opened, s)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

func folderAt(path string) (folder, error) {
	if path == "" {
		return "", errors.New("the folder has no name")
	}
	absolute, err := filepath.Abs(path)
	if err == nil && folder(absolute).isCheckpoint() {
		return "", fmt.Errorf("%q is one checkpoint; give the folder that holds it", absolute)
	}
	return folder(absolute), err
}

func (s *Store) sameFolder(other *Store) bool {
	mine, _ := os.Stat(string(s.folder))
	theirs, _ := os.Stat(string(other.folder))
	return os.SameFile(mine, theirs) // false if either is missing
}

// open takes what is wrong with the path on this rank, which the others must hear of.
func (s *Store) open(ctx context.Context, job crcp.PausedJob, invalid error) error {
	if invalid == nil && s.rank == 0 {
		_, invalid = s.list(ctx, job)
	}
	if err := agree.Succeeded(ctx, job, invalid); err != nil {
		return err
	}
	_, err := os.Stat(s.folder.path(lockName))
	return agree.Succeeded(ctx, job, explainIfMissing(err))
}

// list is how rank 0 begins each call: it sees to the lock, and returns the checkpoints.
func (s *Store) list(ctx context.Context, job crcp.PausedJob) ([]entry, error) {
	settings, held := job.Host().Snapshot(), s.lock.held()
	if err := s.lock.hold(ctx, crcp.LockWait.Get(settings)); err != nil {
		return nil, err
	}
	entries, err := s.folder.list(programName(settings), s.size)
	if err == nil && !held && newestNumber(entries) > s.newest {
		err = fmt.Errorf("this job lost its lock on %q, and another job has saved there since", s.folder)
	}
	switch {
	case err == nil:
		s.newest = newestNumber(entries)
	case !held:
		err = errors.Join(err, s.lock.release())
	}
	return entries, err
}

// explainIfMissing explains why a rank cannot see what rank 0 has just made.
func explainIfMissing(err error) error {
	if errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("all ranks must share one checkpoint folder: %w", err)
	}
	return err
}
