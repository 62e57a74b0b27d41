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
	"github.com/mca/mca/components/internal/nfs"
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
	// adopted is the highest number that the folder had at a successful Read.
	adopted  int64
	progress progress
	// intact has this rank's files as they looked when it wrote or verified them, by checkpoint. Pauses take
	// turns, which guards it.
	intact map[string]os.FileInfo
}

// pause runs work in a paused job, if all ranks have come for the same purpose.
func (s *Store) pause(ctx context.Context, purpose string, work func(context.Context, crcp.PausedJob) error) error {
	// No put may arrive in an array that is being saved or filled. Whatever fails this fails the pause too.
	_ = s.heap.Complete(ctx)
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

// Stores holds the folders that a rank has opened.
type Stores struct {
	Coordinator crcp.Coordinator
	Heap        *onesided.Heap
	Rank, Size  int

	// Pauses take turns, which guards it.
	opened []*Store
}

// Open makes the folder, locks it until the coordinator closes, and checks that its checkpoints suit the job.
// A folder that is open already keeps its Store, and so its lock.
func (all *Stores) Open(ctx context.Context, path string) (*Store, error) {
	return all.open(ctx, path, sameSize)
}

// OpenToRead is Open for [Store.Read], which takes the checkpoints of a job of any size.
func (all *Stores) OpenToRead(ctx context.Context, path string) (*Store, error) {
	return all.open(ctx, path, anySize)
}

func (all *Stores) open(ctx context.Context, path string, sizes sizeRule) (*Store, error) {
	s := &Store{coordinator: all.Coordinator, heap: all.Heap, rank: all.Rank, size: all.Size, newest: math.MaxInt64, intact: map[string]os.FileInfo{}}
	err := s.pause(ctx, "open", func(ctx context.Context, job crcp.PausedJob) error {
		var invalid error
		s.folder, invalid = folderAt(path)
		if known := slices.IndexFunc(all.opened, s.sameFolder); known >= 0 {
			s = all.opened[known]
			return s.open(ctx, job, sizes, invalid)
		}
		s.lock, s.log = s.folder.newLock(), job.Host().Logger()
		if err := s.open(ctx, job, sizes, invalid); err != nil {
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
func (s *Store) open(ctx context.Context, job crcp.PausedJob, sizes sizeRule, invalid error) error {
	if invalid == nil && s.rank == 0 {
		_, invalid = s.list(ctx, job, sizes)
	}
	if err := agree.Succeeded(ctx, job, invalid); err != nil {
		return err
	}
	_, err := nfs.Stat(s.folder.path(lockName))
	return agree.Succeeded(ctx, job, explainIfMissing(err))
}

// A sizeRule says which jobs' checkpoints a call accepts.
type sizeRule int

const (
	sameSize sizeRule = iota
	anySize
)

// checkSize looks at the newest checkpoint that has a manifest. Older ones may be from before a change of size.
func (s *Store) checkSize(entries []entry) error {
	newest := slices.IndexFunc(entries, func(e entry) bool { return e.Damage == "" })
	if newest < 0 || entries[newest].number <= s.adopted {
		return nil
	}
	return s.wantSameSize(entries[newest])
}

func (s *Store) wantSameSize(e entry) error {
	if len(e.Ranks) == s.size {
		return nil
	}
	return fmt.Errorf("%q is from a job of size %d, and this job has size %d; only ReadCheckpoint can resume from it",
		s.folder.path(e.Name), len(e.Ranks), s.size)
}

// list is how rank 0 begins each call: it sees to the lock, and returns the checkpoints.
func (s *Store) list(ctx context.Context, job crcp.PausedJob, sizes sizeRule) ([]entry, error) {
	settings, held := job.Host().Snapshot(), s.lock.held()
	if err := s.lock.hold(ctx, crcp.LockWait.Get(settings)); err != nil {
		return nil, err
	}
	entries, err := s.folder.list(programName(settings))
	if err == nil && sizes == sameSize {
		err = s.checkSize(entries)
	}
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
