package exchange

import (
	"context"
	"io"
	"net"
	"time"

	"github.com/mca/mca/components/rte/internal/session"
)

// A Network connects the ranks to rank 0, and proves to both ends that the other belongs to the job.
// Its methods are safe for concurrent use.
//
// What then travels is JSON. A process sends a claim, and gets an admission. In each round it sends
// its value, and gets a result.
type Network interface {
	// Listen is for rank 0.
	Listen(ctx context.Context) (net.Listener, error)
	// Dial makes one attempt to reach rank 0.
	Dial(ctx context.Context) (net.Conn, error)
	// Server and Client are the two sides of the proof. They return the stream to use from then on.
	Server(conn net.Conn) (io.ReadWriter, error)
	Client(conn net.Conn) (io.ReadWriter, error)
}

// A Refusal is an error of a [Network] that trying again will not cure.
type Refusal struct{ Err error }

func (r Refusal) Error() string { return r.Err.Error() }
func (r Refusal) Unwrap() error { return r.Err }

// An admission answers a claim. Without a reason, the process is in the job.
type admission struct {
	Reason   string
	TryAgain bool
}

// handshakeTimeout limits one attempt to connect, up to the admission.
const handshakeTimeout = 10 * time.Second

func (p setup) connect(ctx context.Context, network Network) (session.Conn, error) {
	if p.Rank == 0 {
		return newServer(ctx, p, network)
	}
	return &client{setup: p, network: network}, nil
}
