package job

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/mca/mca/components/crcp"
	"github.com/mca/mca/components/internal/control"
	"github.com/mca/mca/components/job/internal/checkpoint"
	"github.com/mca/mca/components/onesided"
)

var (
	// ErrCheckpointsOff means that the job was started without crcp=bkmrk.
	ErrCheckpointsOff = crcp.ErrOff
	// ErrOpenReceive means that a call on checkpoints did nothing, because some rank had begun a receive or
	// claimed a message, and not seen that end. Every rank gets it, and may call again.
	ErrOpenReceive = crcp.ErrOpenReceive
	// ErrArraysDiffer means that [Checkpoints.Restore] filled no array, because the live ones
	// differ from the saved ones in number, order, element type or length.
	ErrArraysDiffer = onesided.ErrArraysDiffer
	// ErrTiedToRanks means that [Job.ReadCheckpoint] refused a checkpoint, because it holds messages in
	// transit or arrays. Those belong to the ranks that saved them.
	ErrTiedToRanks = checkpoint.ErrTiedToRanks
)

// Checkpoints is a folder of checkpoints, from which a later job of the same size can resume.
// For another size, see [Job.ReadCheckpoint].
//
// Its methods are collectives of the whole job, and block until every rank has done its part. They
// are safe for concurrent use and take turns. Meanwhile this rank's sends and receives wait, so the
// functions that they are given must make none. A collective, such as [Alloc], fails there at once.
//
// A failure on one rank is an error on all, after which the job goes on with its messages intact.
// A call whose context has already ended counts like any other, and gives the other ranks [ErrMismatch].
// If a rank's context ends just as a call completes, the call can fail there and succeed on the others.
type Checkpoints struct {
	store *checkpoint.Store
	job   *Job
}

// OpenCheckpoints makes the folder if need be, which all ranks must share, and locks it until rank 0
// leaves the job or dies. It is a collective like the methods of [Checkpoints].
//
// It refuses a folder with checkpoints of another program (see crcp_base_program), another job size or a newer
// format, one that is itself a checkpoint, and one that another job still holds after crcp_base_lock_wait.
// After [Job.ReadCheckpoint] has read the folder, the size does not matter.
// A call that fails takes no lock. Only this user can read the files and folders that it and Save make.
func (j *Job) OpenCheckpoints(ctx context.Context, folder string) (*Checkpoints, error) {
	store, err := j.stores.Open(ctx, folder)
	if err != nil {
		return nil, fmt.Errorf("OpenCheckpoints: %w", err)
	}
	return &Checkpoints{store, j}, nil
}

// Save stores what write writes on each rank, the live arrays, and the messages that have been sent and not
// yet received. Those stay to be received, though their sends are done, even synchronous ones. What an
// interrupted collective has left in transit is not stored. No goroutine may write to an array meanwhile.
//
// When it returns nil the checkpoint is committed and on disk. After an error the last one that was
// committed is still usable. Neither mca run nor [Run] kills the ranks while it makes progress.
func (c *Checkpoints) Save(ctx context.Context, write func(io.Writer) error) error {
	if c.job.profiled() {
		defer c.job.record("Save", 0, time.Now())
	}
	advanced := func() { c.job.launcher.Send(control.Message{Kind: control.Saving}) }
	advanced()
	defer c.job.launcher.Send(control.Message{Kind: control.Saved})
	err := c.store.Save(ctx, func(w io.Writer) error {
		return c.job.group.InCheckpoint(func() error { return write(w) })
	}, advanced)
	if err != nil {
		return fmt.Errorf("Save: %w", err)
	}
	return nil
}

// Restore calls read with what this rank wrote to the newest sound checkpoint, once all ranks have
// verified theirs, and makes its messages wait to be received again. If the folder has no checkpoint,
// found is false and read is not called. If it has only damaged ones, that is an error.
//
// It fills the job's arrays before it calls read, so allocate them first, as the saved run did. If they differ, it
// calls read all the same and returns [ErrArraysDiffer]: the program can then allocate what its state
// asks for, and call Restore again.
//
// No message may be waiting when it is called. A message of a group from [Group.Split] goes to the group
// that is made in the same way: from the same parent, after as many of its Splits and Grids, with the same color.
// After an error no message is restored, but arrays may have been filled and read called.
func (c *Checkpoints) Restore(ctx context.Context, read func(io.Reader) error) (found bool, err error) {
	if c.job.profiled() {
		defer c.job.record("Restore", 0, time.Now())
	}
	found, err = c.store.Restore(ctx, func(r io.Reader) error {
		return c.job.group.InCheckpoint(func() error { return read(r) })
	})
	if err != nil {
		return false, fmt.Errorf("Restore: %w", err)
	}
	return found, nil
}

// Saved is a checkpoint that [Job.ReadCheckpoint] has verified. Its methods are safe for concurrent use.
type Saved struct{ states *checkpoint.Saved }

// Size returns the number of ranks that saved it. It does not block.
func (s Saved) Size() int { return s.states.Size() }

// Open returns what one of those ranks wrote. Any rank may open any, as often as it likes, until the function
// given to ReadCheckpoint returns. Closing reads the rest, to compare the checksum; ReadCheckpoint closes what is left open.
func (s Saved) Open(rank int) (io.ReadCloser, error) { return s.states.Open(rank) }

// ReadCheckpoint resumes from a job of any size. It calls read on every rank with the newest sound checkpoint
// in the folder, from which each takes the parts that it needs. If the folder has no checkpoint, found is false
// and read is not called. A checkpoint with messages in transit or arrays gives [ErrTiedToRanks].
//
// It is a collective like [Checkpoints.Restore], and makes and locks the folder as [Job.OpenCheckpoints] does.
// Call that afterwards to go on saving there.
func (j *Job) ReadCheckpoint(ctx context.Context, folder string, read func(old Saved) error) (found bool, err error) {
	if j.profiled() {
		defer j.record("ReadCheckpoint", 0, time.Now())
	}
	store, err := j.stores.OpenToRead(ctx, folder)
	if err == nil {
		found, err = store.Read(ctx, func(states *checkpoint.Saved) error {
			return j.group.InCheckpoint(func() error { return read(Saved{states}) })
		})
	}
	if err != nil {
		return false, fmt.Errorf("ReadCheckpoint: %w", err)
	}
	return found, nil
}
