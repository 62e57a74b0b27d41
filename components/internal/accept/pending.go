package accept

import (
	"net"
	"slices"
	"sync"
)

// Pending bounds the connections that are in their handshake. When it is full the oldest must go:
// were the newest turned away, silent connections could keep a peer out. It is safe for concurrent use.
type Pending struct {
	slots chan struct{}
	mu    sync.Mutex
	conns []net.Conn
}

// NewPending returns an empty set with room for limit connections.
func NewPending(limit int) *Pending {
	return &Pending{slots: make(chan struct{}, limit)}
}

// Add closes the connection that it displaces, if any, and blocks until that has been removed.
func (p *Pending) Add(conn net.Conn) {
	p.mu.Lock()
	p.conns = append(p.conns, conn)
	if len(p.conns) > cap(p.slots) {
		p.conns[0].Close()
		p.conns = slices.Delete(p.conns, 0, 1)
	}
	p.mu.Unlock()
	p.slots <- struct{}{}
}

// Remove must be called once for each Add.
func (p *Pending) Remove(conn net.Conn) {
	p.mu.Lock()
	p.conns = slices.DeleteFunc(p.conns, func(c net.Conn) bool { return c == conn })
	p.mu.Unlock()
	<-p.slots
}
