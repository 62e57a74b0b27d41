package checkpoint

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/mca/mca/components/crcp"
	"github.com/mca/mca/components/rte/agree"
)

// ErrTiedToRanks means that a checkpoint holds more than the ranks' states.
var ErrTiedToRanks = errors.New("only Restore, on the same number of ranks, can resume from it")

// Read hands the newest intact checkpoint to read, whatever the size of the job that saved it, and reports
// whether there was one. After that the folder's checkpoints do not bar this job by their size.
func (s *Store) Read(ctx context.Context, read func(*Saved) error) (found bool, err error) {
	err = s.pause(ctx, "read", func(ctx context.Context, job crcp.PausedJob) error {
		entries, err := onRank0(ctx, job, func() ([]entry, error) { return s.list(ctx, job, anySize) })
		if err != nil || len(entries) == 0 {
			return err
		}
		chosen, err := s.choose(ctx, job, entries)
		if err != nil {
			return err
		}
		saved := &Saved{folder: s.folder, checkpoint: chosen}
		defer func() { _ = saved.close() }() // for a panic
		if err := agree.Succeeded(ctx, job, s.checkOnlyStates(saved), ErrTiedToRanks); err != nil {
			return err
		}
		if s.rank == 0 {
			logChangedSettings(job.Host(), chosen.settings)
		}
		err = read(saved)
		if err := agree.Succeeded(ctx, job, cmp.Or(saved.close(), err)); err != nil {
			return err
		}
		s.adopted, found = newestNumber(entries), true
		return nil
	})
	return found, err
}

// checkOnlyStates looks at this rank's share of the files, since the program need not open them all.
func (s *Store) checkOnlyStates(saved *Saved) error {
	for rank := s.rank; rank < saved.Size(); rank += s.size {
		r, err := saved.openState(rank)
		if err != nil {
			return err
		}
		r.file.Close()
	}
	return nil
}

// Saved gives the states in a verified checkpoint. Its methods are safe for concurrent use.
type Saved struct {
	folder     folder
	checkpoint entry

	mu     sync.Mutex
	opened []*stateReader
	closed bool
}

// Size returns the number of ranks that saved it.
func (s *Saved) Size() int { return len(s.checkpoint.Ranks) }

// Open returns what one of them wrote.
func (s *Saved) Open(rank int) (io.ReadCloser, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errors.New("ReadCheckpoint has returned, so the checkpoint may be gone")
	}
	if rank < 0 || rank >= s.Size() {
		return nil, fmt.Errorf("there is no rank %d in a checkpoint of %d", rank, s.Size())
	}
	r, err := s.openState(rank)
	if err != nil {
		return nil, err
	}
	s.opened = append(s.opened, r)
	return r, nil
}

func (s *Saved) openState(rank int) (*stateReader, error) {
	r, err := openRank(s.folder.rankFile(s.checkpoint.Name, rank), s.checkpoint.Ranks[rank])
	if err != nil {
		return nil, err
	}
	err = r.wantNone("messages in transit")
	if err == nil && r.hasArrays {
		err = r.wantNone("arrays")
	}
	if err != nil {
		r.file.Close()
		return nil, err
	}
	return &stateReader{rankReader: r}, nil
}

// wantNone reads a count, which must be zero.
func (r *rankReader) wantNone(what string) error {
	var count uint64
	if err := binary.Read(r, binary.LittleEndian, &count); err != nil {
		return fmt.Errorf("reading the %s in %q: %w", what, r.file.Name(), err)
	}
	if count > 0 {
		return fmt.Errorf("%q holds %s (%d), so %w", r.file.Name(), what, count, ErrTiedToRanks)
	}
	return nil
}

// close reports a file that changed, even if the program overlooked that.
func (s *Saved) close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for _, r := range s.opened {
		err = cmp.Or(err, r.Close())
	}
	return err
}

type stateReader struct {
	*rankReader
	closing  sync.Once
	closeErr error
}

func (r *stateReader) Close() error {
	r.closing.Do(func() {
		r.closeErr = r.checkRest()
		r.file.Close()
		r.R, r.N = nil, 0 // frees the buffer, of which a program may go through thousands
	})
	return r.closeErr
}
