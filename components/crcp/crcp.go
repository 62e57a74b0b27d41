// Package crcp is the framework of checkpoint coordination: it brings a job to a moment with no
// message in transit, so that the states that its ranks save separately belong together.
//
// Programs use it through package job, which also stores the checkpoints.
package crcp

import (
	"context"
	"errors"

	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/framework"
)

// Framework selects one Coordinator. All the ranks of a job must select the same.
var Framework = framework.NewOne[Coordinator]("crcp", "quiets a job for a checkpoint").Fixed()

// A Coordinator can pause a job. Its methods are safe for concurrent use.
type Coordinator interface {
	// Messenger returns the pml through which all of the job's messages must go. It does not block.
	Messenger() pml.Messenger

	// Pause blocks until every rank has called it and no message is in transit. It then calls work, on
	// all ranks or on none, and returns its error. Calls on the Messenger wait meanwhile.
	//
	// After any error the job's messages are intact. If ctx ends before work begins, or in an
	// Exchange, the ranks are out of step and cannot pause again.
	Pause(ctx context.Context, work func(context.Context, Quiet) error) error
}

// Quiet is a paused job, for the one goroutine that runs the work.
type Quiet interface {
	// Exchange gives mine to every rank and returns what each gave, by rank. It blocks until all have
	// called it, which each must do equally often.
	Exchange(ctx context.Context, mine []byte) ([][]byte, error)
	// Drained returns the messages that were sent to this rank and not yet received, oldest first.
	// They stay to be received, so do not change them.
	Drained() []Message
	// Replay puts the messages of a checkpoint ahead of all others that wait to be received.
	Replay([]Message)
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
