package pml

import "context"

// An ActiveMessenger is a Messenger that also carries active messages. Such a message needs no receive:
// the rank that gets it runs a [Handler] on it, whatever its program is doing.
//
// A rank handles another's active messages in the order of sending, and before any message that was sent
// later. They pass no [Wrapper], and go on during a checkpoint. The methods are safe for concurrent use,
// and fail as [Messenger.Send] does.
type ActiveMessenger interface {
	// Handle sets a handler for good, before any rank sends to it. It fails if the ID is taken.
	Handle(id HandlerID, h Handler) error
	// StopHandling is for a rank that is about to close. Once it returns, no handler runs and
	// no reply is read. The calls of other ranks wait until they find this one gone.
	StopHandling()
	// HandleLoss sets the function that hears of each rank that is lost. It runs as a handler does.
	HandleLoss(func(*PeerError))

	// Post blocks until the message's data may be reused, and not until it is handled. Long data reaches
	// the handler in pieces, each with its own offset. Pieces end at multiples of 8.
	Post(to int, m ActiveMessage) error
	// Call blocks until the handler's reply is in buf, and returns its length. The data has at most
	// [MaxCallData] bytes. After the context's error the handler may still run.
	Call(ctx context.Context, to int, m ActiveMessage, buf []byte) (int, error)
	// Confirm blocks until the messages of all Posts that have returned are handled, or their rank has left.
	// If a rank was lost with some, one call of Confirm fails with a *[PeerError].
	Confirm(ctx context.Context) error
}

// MaxCallData is the most data in an [ActiveMessenger.Call].
const MaxCallData = 64

// A HandlerID selects a handler. Those from 1 to 31 are for the built-in components, and 0 is not valid.
type HandlerID uint8

// An ActiveMessage is what its sender gives to a handler.
type ActiveMessage struct {
	Handler HandlerID
	// Offset says where the data belongs, in a space of the handler's choice. It is not negative.
	Offset int
	Data   []byte
}

// A Handler acts on an active message, and returns a reply of at most replyLimit bytes. If it reports
// that the message made no sense, the sender counts as lost.
//
// Handlers run one at a time, and must not block, keep the data or call the messenger. A reply of up
// to [MaxCallData] bytes is copied at once. A longer one is read until it has been sent.
type Handler func(offset int, data []byte, replyLimit int) (reply []byte, ok bool)
