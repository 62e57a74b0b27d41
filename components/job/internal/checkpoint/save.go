package checkpoint

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/mca/mca/components/collective"
	"github.com/mca/mca/components/crcp"
	"github.com/mca/mca/components/internal/nfs"
	"github.com/mca/mca/components/rte/agree"
)

// Save commits a checkpoint, and removes those that are no longer needed.
// It calls advanced now and then, for as long as it makes progress.
func (s *Store) Save(ctx context.Context, state func(io.Writer) error, advanced func()) error {
	defer s.progress.watch(advanced)()
	return s.pause(ctx, crcp.Saving, func(ctx context.Context, job crcp.PausedJob) error {
		d, err := onRank0(ctx, job, func() (draft, error) {
			older, err := s.list(ctx, job, sameSize)
			if err != nil {
				return draft{}, err
			}
			// Leftovers go first, since they may hold the room that this one needs.
			s.removeLeftovers()
			return s.folder.newDraft(older, crcp.Keep.Get(job.Host().Snapshot()))
		})
		if err != nil {
			return err
		}
		// So does the checkpoint too many that a job leaves if it is killed just after a commit.
		older, err := s.prune(ctx, job, d.Older, d.Keep)
		if err != nil {
			return err
		}
		defer s.discard(d)
		// The first collective of a resumed job would take what an interrupted one has left in transit.
		messages := slices.DeleteFunc(slices.Clone(job.Drained()), func(m crcp.Message) bool { return m.Tag == collective.Tag })
		committed, err := s.write(ctx, job, d, func(w io.Writer) error {
			writeMessages(w, messages)
			if err := s.heap.SaveArrays(w); err != nil {
				return err
			}
			return state(w)
		})
		if err != nil {
			return err
		}
		// The checkpoint is on disk, so nothing that follows makes the call fail.
		_, err = s.prune(ctx, job, slices.Insert(older, 0, committed), d.Keep)
		s.warnIfNotRemoved(err)
		return nil
	})
}

func (s *Store) write(ctx context.Context, job crcp.PausedJob, d draft, content func(io.Writer) error) (entry, error) {
	var err error
	if s.rank == 0 {
		err = os.Mkdir(s.folder.path(d.Temporary), privateFolder)
	}
	if err := agree.Succeeded(ctx, job, err); err != nil {
		return entry{}, err
	}
	path := s.folder.rankFile(d.Temporary, s.rank)
	var mine fileSum
	var written os.FileInfo
	_, err = nfs.Stat(filepath.Dir(path))
	err = explainIfMissing(err)
	if err == nil {
		mine, err = writeRank(ctx, path, &s.progress, content)
	}
	if err == nil {
		written, err = os.Stat(path)
	}
	sums, err := agree.Gather(ctx, job, mine, err)
	if err != nil {
		return entry{}, err
	}
	if s.rank == 0 {
		err = s.commit(ctx, job, d, sums)
	}
	if err := agree.Succeeded(ctx, job, err); err != nil {
		return entry{}, err
	}
	s.intact[d.Name] = written
	return entry{Name: d.Name, Ranks: sums}, nil
}

// commit runs on rank 0, which may have lost the lock while the ranks wrote.
func (s *Store) commit(ctx context.Context, job crcp.PausedJob, d draft, sums []fileSum) error {
	if !s.lock.held() {
		if _, err := s.list(ctx, job, sameSize); err != nil {
			return err
		}
	}
	settings := job.Host().Snapshot()
	m := manifest{Program: programName(settings), Ranks: sums, Settings: recordedSettings(settings)}
	if err := s.folder.commit(d, m, syncFolder); err != nil {
		return err
	}
	s.newest = d.number
	return nil
}

// discard removes a draft that was not committed. It needs no lock, as the draft's name is this job's alone.
func (s *Store) discard(d draft) {
	if s.rank != 0 {
		return
	}
	err := removeLeftover(s.folder.path(d.Temporary))
	if !errors.Is(err, os.ErrNotExist) {
		s.warnIfNotRemoved(err)
	}
}
