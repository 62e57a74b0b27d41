// Package crcp (checkpoint/restart coordination protocol) is the framework that pauses a parallel job
// for a checkpoint. It brings the job's processes, or ranks, to a moment with no message in transit,
// so that the states that they save separately belong together.
//
// Programs use it through package job, which also stores the checkpoints.
package crcp

import (
	"context"
	"errors"
	"time"

	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// Framework selects one Coordinator. All the ranks of a job must select the same.
var Framework = framework.NewOne[Coordinator]("crcp", "pauses a job for a checkpoint").Params(Keep, LockWait, Program).Fixed()

// The parameters of whatever stores the checkpoints. Rank 0's values count.
var (
	// Keep is crcp_base_keep.
	Keep = config.New("crcp_base_keep", 3, "intact checkpoints to keep in a folder; older ones go once a new one is committed").
		Min(1).Max(1000).Level(3).Live()
	// LockWait is crcp_base_lock_wait. The default outlasts the time that a launcher gives a failed job to end.
	LockWait = config.New("crcp_base_lock_wait", 5*time.Second, "how long to wait for another job, which may be dying, to let go of a checkpoint folder").
			Min(0).Level(5).Live()
	// Program is crcp_base_program.
	Program = config.New("crcp_base_program", "", "the program's name in its checkpoints; a folder with another's is refused. Empty means the import path of the main package").
		Level(3)
)

// A Coordinator can pause a job. Its methods are safe for concurrent use.
type Coordinator interface {
	// Messenger returns the pml (point-to-point messaging layer) through which all of the job's messages must go. It does not block.
	Messenger() pml.Messenger

	// Pause blocks until every rank has called it and no message is in transit. It then calls work, on
	// all ranks or on none, and returns its error. Calls on the Messenger wait meanwhile.
	// The purpose is a word for the log. A rank with an open receive returns [ErrOpenReceive] at once,
	// and the others when all have called.
	//
	// Every call counts, so that the ranks' calls pair in order. If ctx has ended before the call, the other
	// ranks get collective.ErrMismatch. If it ends later, or work panics, they get an error in place of this
	// rank's next answer. After any error the job's messages are intact, and it can pause again.
	Pause(ctx context.Context, purpose string, work func(context.Context, PausedJob) error) error
}

// Saving is the purpose of a pause whose work stores the drained messages. Once that has succeeded, a
// rank may leave without receiving them.
const Saving = "checkpoint"

// A PausedJob is for the one goroutine that runs the work.
type PausedJob interface {
	// Rank returns this rank's number in the job.
	Rank() int
	// Exchange gives mine to every rank and returns what each gave, by rank. It blocks until all have
	// called it, which each must do equally often.
	Exchange(ctx context.Context, mine []byte) ([][]byte, error)
	// Drained returns the messages that were sent to this rank and not yet received, oldest first.
	// They stay to be received, so do not change them.
	Drained() []Message
	// Replay puts the messages of a checkpoint ahead of all others that wait to be received.
	Replay([]Message)
	// Host returns the coordinator's, whose settings, log and lifetime a store of checkpoints shares.
	Host() *framework.Host
}

// A Message was in transit at a pause.
type Message struct {
	// Envelope holds the source.
	pml.Envelope
	Data []byte
}

var (
	// ErrOff means that the selected component cannot pause a job.
	ErrOff = errors.New("checkpoints are off")
	// ErrOpenReceive means that some rank had begun a receive and not seen it end. Whether its message
	// belongs to the saved state or is still in transit would be unknown.
	ErrOpenReceive = errors.New("a receive is open")
)
