package bml

import "github.com/mca/mca/components/btl"

// A Path is one link to a peer. Only the router changes its fields.
type Path struct {
	// Link, Batcher and Memory become nil when the link is closed. Send through the path, not the link.
	Link    btl.Link
	Batcher btl.Batcher
	Memory  btl.Memory
	Traits  btl.Traits
	// Transport is an index into the router's Transports for the peer.
	Transport int
	// Sent counts the frames that Send has taken.
	Sent uint64
	// Ended says that the path will take no more.
	Ended bool
}

// Send is [btl.Link.Send]. A header whose first byte is 0 is the router's own.
func (p *Path) Send(header *btl.Header, payload []byte) bool {
	if p.Ended || !p.Link.Send(header, payload) {
		return false
	}
	p.Sent++
	return true
}

// Completed returns how many of the frames that were sent have left the link's buffers.
func (p *Path) Completed() uint64 {
	if p.Ended {
		return p.Sent
	}
	return p.Sent - uint64(p.Link.InFlight())
}

// A Route says which paths to a peer to send on. Other paths may still bring frames.
type Route struct {
	// First are the paths that take turns with the first frames of messages. There are none while the
	// links that the settings ask for are being opened, and new messages then wait.
	First []*Path
	// Control carries the frames without a payload. It is nil only if no link is open.
	Control *Path
	// Bulk are the paths that share the rest of a large message, heaviest first.
	Bulk []Share
	// Linked says that the peer may have sent frames. It turns true a moment before the first path appears.
	Linked bool
}

// A Share is a path's part in a large message.
type Share struct {
	Path *Path
	// Weight is a fraction. Those of one route add up to 1.
	Weight float64
}

// MaxStripes is the most paths in a route's Bulk.
const MaxStripes = 16

// Stripe splits length bytes over the bulk paths, and calls part for each piece in turn. A remainder
// within a path's eager limit is not split further. If there are no paths, the one piece has a nil path.
func (r Route) Stripe(length int, part func(path *Path, size int)) {
	if len(r.Bulk) == 0 && length > 0 {
		part(nil, length)
	}
	var sizes [MaxStripes]int
	left := length
	for i, share := range r.Bulk {
		sizes[i] = min(int(share.Weight*float64(length)), left)
		if left <= share.Path.Traits.EagerLimit {
			sizes[i] = left
		}
		left -= sizes[i]
	}
	sizes[0] += left
	for i, share := range r.Bulk {
		if sizes[i] > 0 {
			part(share.Path, sizes[i])
		}
	}
}
