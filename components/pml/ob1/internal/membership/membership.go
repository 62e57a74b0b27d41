// Package membership keeps the ranks of a job connected with few links, and spreads the news of those that leave.
//
// Each rank watches the next one that has not left, so the ranks form a ring, and the loss of any of them
// ends a link. A rank that leaves stays until its watchers have moved on to a later one, so the ring never
// breaks. Shortcuts to the ranks 4, 16, 64 and so on ahead let news cross a large job in a few hops.
package membership

import "math/bits"

// A Kind says what a message is.
type Kind uint64

// The kinds of message.
const (
	Shortcut Kind = iota // the sender wants news
	Watch                // the sender wants to watch the receiver
	Watched              // the answer, unless the receiver has left, which is then news on its way
	Unwatch              // the sender has moved on
	Left                 // the news: ranks have left
)

// A Message goes from one rank's Ring to another's, reliably but in any order.
type Message struct {
	Kind Kind
	// Ranks has a bit for each of the 64 ranks from 64*Block on.
	Block, Ranks uint64
}

const none = -1

// A Ring is one rank's part of the ring. It is not safe for concurrent use.
type Ring struct {
	rank, size int
	send       func(to int, m Message)
	onLeft     func(rank int)

	left    []uint64 // a bit for each rank
	hasNews bool
	// neighbors has the ranks that get news, each with the part of left that it knows.
	neighbors      map[int][]uint64
	watchers       map[int]bool
	watched, asked int
}

// New returns a ring that calls onLeft once for each other rank that has left. That may call Remove.
func New(rank, size int, send func(to int, m Message), onLeft func(rank int)) *Ring {
	return &Ring{
		rank: rank, size: size, send: send, onLeft: onLeft, left: make([]uint64, (size+63)/64),
		neighbors: map[int][]uint64{}, watchers: map[int]bool{}, watched: none, asked: none,
	}
}

// Start sends the first messages. No rank may leave before all have started and are Watching.
func (r *Ring) Start() {
	for distance := 4; distance < r.size; distance *= 4 {
		ahead := (r.rank + distance) % r.size
		r.addNeighbor(ahead)
		r.send(ahead, Message{Kind: Shortcut})
	}
	r.Advance()
}

// Watching reports whether this rank has its place in the ring.
func (r *Ring) Watching() bool { return r.watched != none || r.next() == none }

// HasLeft reports whether news of a rank's leaving has come.
func (r *Ring) HasLeft(rank int) bool { return r.left[rank/64]&(1<<(rank%64)) != 0 }

// Leave makes this rank's leaving news.
func (r *Ring) Leave() { r.noteLeft(r.rank/64, 1<<(r.rank%64)) }

// CanEnd reports whether this rank has left, and no other depends on it.
func (r *Ring) CanEnd() bool { return r.HasLeft(r.rank) && len(r.watchers) == 0 }

// Remove notes that the links to a rank have ended. It counts as having left.
func (r *Ring) Remove(rank int) {
	delete(r.neighbors, rank)
	delete(r.watchers, rank)
	if r.watched == rank {
		r.watched = none
	}
	r.noteLeft(rank/64, 1<<(rank%64))
}

// Receive acts on a message, and reports whether it made sense.
func (r *Ring) Receive(from int, m Message) bool {
	switch m.Kind {
	case Shortcut:
		r.addNeighbor(from)
	case Watch:
		if !r.HasLeft(r.rank) {
			r.watchers[from] = true
			r.addNeighbor(from)
			r.send(from, Message{Kind: Watched})
		}
	case Watched:
		r.addNeighbor(from)
		if from == r.asked {
			r.unwatch()
			r.watched = from
		} else {
			r.send(from, Message{Kind: Unwatch})
		}
	case Unwatch:
		delete(r.watchers, from)
	case Left:
		if m.Block >= uint64(len(r.left)) || 64*int(m.Block)+bits.Len64(m.Ranks) > r.size {
			return false
		}
		r.addNeighbor(from)
		r.neighbors[from][m.Block] |= m.Ranks
		r.noteLeft(int(m.Block), m.Ranks)
	default:
		return false
	}
	return true
}

// Advance passes news on and mends the ring. It must follow every other call, but not at once: news that
// has gathered meanwhile goes in one message.
func (r *Ring) Advance() {
	if r.hasNews {
		r.hasNews = false
		for to, known := range r.neighbors {
			for block, ranks := range r.left {
				if ranks&^known[block] != 0 {
					known[block] |= ranks
					r.send(to, Message{Kind: Left, Block: uint64(block), Ranks: ranks})
				}
			}
		}
	}
	switch next := r.next(); {
	case next == none || r.CanEnd():
		r.unwatch()
	case next != r.asked && !r.HasLeft(r.rank):
		// A rank that has left asks nobody, or all of them would call on the last one to stay.
		r.asked = next
		r.send(next, Message{Kind: Watch})
	}
}

// next returns the first rank ahead that has not left.
func (r *Ring) next() int {
	for rank := (r.rank + 1) % r.size; rank != r.rank; rank = (rank + 1) % r.size {
		if !r.HasLeft(rank) {
			return rank
		}
	}
	return none
}

func (r *Ring) unwatch() {
	if r.watched != none {
		r.send(r.watched, Message{Kind: Unwatch})
		r.watched = none
	}
}

func (r *Ring) addNeighbor(rank int) {
	if r.neighbors[rank] == nil {
		r.neighbors[rank], r.hasNews = make([]uint64, len(r.left)), true
	}
}

func (r *Ring) noteLeft(block int, ranks uint64) {
	fresh := ranks &^ r.left[block]
	r.left[block] |= fresh
	r.hasNews = r.hasNews || fresh != 0
	for ; fresh != 0; fresh &= fresh - 1 {
		if rank := 64*block + bits.TrailingZeros64(fresh); rank != r.rank {
			r.onLeft(rank)
		}
	}
}
