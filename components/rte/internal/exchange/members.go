package exchange

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
)

// members is rank 0's record of who is in the job. Its methods are safe for concurrent use.
type members struct {
	setup
	// nonce is that of rank 0's own claim.
	nonce string

	mu      sync.Mutex
	peers   map[int]*peer
	left    map[int]bool
	failure error
}

func newMembers(p setup, nonce string) *members {
	return &members{setup: p, nonce: nonce, peers: map[int]*peer{}, left: map[int]bool{}}
}

// admit answers a claim. A wrong one is a fault of the job if ranks are still missing, since either
// process may be the one that was set up wrongly. Later it fails only the newcomer.
func (m *members) admit(c claim, p *peer) (answer admission, fault error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	// Under the lock, so that no result can overtake it. It fits an empty socket's buffer.
	defer func() { _ = json.NewEncoder(p.stream).Encode(answer) }()
	complete := len(m.peers) == m.Size-1
	switch {
	case c.Rank == 0 && c.Nonce == m.nonce:
		return admission{}, nil
	case m.failure != nil:
		return admission{Reason: m.failure.Error()}, nil
	case complete && m.left[c.Rank]:
		// A script runs programs in turn, and this rank has got to the next one first.
		return admission{Reason: "it is still in an earlier job", TryAgain: true}, nil
	}
	wrong := m.check(c)
	if wrong == nil && (c.Rank == 0 || m.peers[c.Rank] != nil && !m.left[c.Rank]) {
		wrong = fmt.Errorf("two processes came as rank %d", c.Rank)
	}
	if wrong == nil {
		m.peers[c.Rank] = p
		return admission{}, nil
	}
	if !complete {
		m.failure, fault = wrong, wrong
	}
	return admission{Reason: wrong.Error()}, fault
}

func (m *members) leave(rank int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.left[rank] = true
}

func (m *members) all() []*peer {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.peers))
}

// fail has later claims refused, and returns those who were admitted before.
func (m *members) fail(failure error) []*peer {
	m.mu.Lock()
	m.failure = failure
	m.mu.Unlock()
	return m.all()
}
