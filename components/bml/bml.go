// Package bml is the management layer of the byte transfer layer (btl). For each peer, which is another
// process of the same parallel job, it decides which transports to use, opens their links on first use,
// and tells the point-to-point messaging layer (pml) which links to send on, and in what shares.
package bml

import (
	"context"
	"sync"
	"time"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/framework"
)

// Framework selects one Router.
var Framework = framework.NewOne[Router]("bml", "routes each peer's traffic over the transports").Fixed()

// A Router manages one rank's links for its [Owner]. Only Join blocks. The other methods come after it,
// and like those of a [Path] and a [Peer] they are called with the owner's lock held.
type Router interface {
	// Join publishes this rank's addresses, and blocks until all ranks have. It opens no link, and works
	// once. If the addresses show that any two ranks cannot reach each other, it fails on all.
	Join(ctx context.Context, job *rte.Roster, owner Owner) error
	// Transports names those that reach a rank, in use or not. The answer never changes.
	Transports(rank int) []string

	// AddPeer begins to open links to a rank that is not a peer yet. It fails if no transport in use reaches it.
	AddPeer(rank int, peer Peer) error
	// RemovePeer closes the links to a rank. What they have taken is still delivered.
	RemovePeer(rank int)

	// Poll is [btl.Transport.Poll] for the transports that are busy.
	Poll() bool
	// PollAll polls the others too. It is to be called every so often, with a steady clock, and before Sleep.
	PollAll(now time.Duration) bool
	// Sleep is [btl.Transport.Sleep] for all transports.
	Sleep(wake func())
}

// An Owner is the pml that a router serves. The router takes its lock to add links and to follow edits.
// The owner must then poll, and ask for Sleep anew.
type Owner interface {
	sync.Locker
	// Admit adds a rank that has dialed this one as a peer, or returns nil to turn it away.
	Admit(rank int) Peer
}

// A Peer is the owner's end of all the links to one rank. Its methods may call AddPeer and RemovePeer.
type Peer interface {
	// Place and Deliver are as for a [btl.Receiver]. Frames keep their order only within a path.
	Place(header *btl.Header, size int) []byte
	Deliver(from *Path, header *btl.Header, payload []byte)
	// Reroute replaces the peer's route, which is empty at first.
	Reroute(Route)
	// Down says that the peer has been removed, because no link could be opened, the last one has
	// ended, or one has ended with frames on it. No other peer is affected.
	Down(cause error)
}
