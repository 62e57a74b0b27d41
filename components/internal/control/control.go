// Package control carries what a rank and this library's own launcher tell each other besides PMI.
// Each message is a line of JSON on a socket that the rank inherits. Both sides pass over a kind that
// they do not know, so a program and its launcher may be of different versions.
package control

import (
	"encoding/json"
	"net"
	"os"
	"time"

	"github.com/mca/mca/components/internal/profile"
)

// The variables that the launcher gives a rank.
const (
	// SocketVariable has the number of the socket's descriptor.
	SocketVariable = "MCA_CONTROL_FD"
	// ProfileVariable is not empty if the launcher wants the rank's profile.
	ProfileVariable = "MCA_CONTROL_PROFILE"
)

// A Kind says what a message is.
type Kind string

// What a rank tells its launcher.
const (
	// Lost says that the rank's calls are about to fail, because Peer is lost.
	Lost Kind = "lost"
	// Missed says that one of its calls is about to fail, because Peer has left. The rank may carry on.
	Missed Kind = "missed"
	// Surviving says that the rank will go on if others are lost, and Outlived that it does so without Peer.
	Surviving Kind = "surviving"
	Outlived  Kind = "outlived"
	// GivingUp says that the rank ends because of what Peer did, such as leaving early.
	GivingUp Kind = "giving up"
	// Ending says that the rank is about to leave or close. No other rank can have noticed yet.
	Ending Kind = "ending"
	// Saving says that a checkpoint has begun or come further, and Saved that it has succeeded or failed.
	Saving Kind = "saving"
	Saved  Kind = "saved"
	// Profile gives the rank's Calls.
	Profile Kind = "profile"
	// Waits answers AskWaits with a Text that completes "rank N is", and the Peers that the rank waits for.
	Waits Kind = "waits"
)

// AskWaits is the launcher's question of what a rank waits for.
const AskWaits Kind = "ask waits"

// A Message has the fields that its kind names.
type Message struct {
	Kind Kind
	// Time is set by Send. All ranks of this launcher share a host, and so a clock.
	Time  time.Time
	Peer  int                 `json:",omitempty"`
	Peers []int               `json:",omitempty"`
	Text  string              `json:",omitempty"`
	Calls []profile.CallStats `json:",omitempty"`
}

// A Conn is one end of the socket. Send and Close are safe for concurrent use, and do nothing on a nil
// Conn, which is what a rank of another launcher has.
type Conn struct {
	socket  *net.UnixConn
	decoder *json.Decoder
}

// Open takes over a Unix stream socket, and closes the file.
func Open(file *os.File) (*Conn, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		conn.Close()
		return nil, net.UnknownNetworkError(conn.LocalAddr().Network())
	}
	return &Conn{socket, json.NewDecoder(socket)}, nil
}

// sendTimeout bounds the wait for a side that has stopped reading.
const sendTimeout = time.Second

// Send reports no error: a job works without these messages, and the other side's death shows elsewhere.
func (c *Conn) Send(m Message) {
	if c == nil {
		return
	}
	m.Time = time.Now()
	_ = c.socket.SetWriteDeadline(m.Time.Add(sendTimeout))
	_ = json.NewEncoder(c.socket).Encode(m)
}

// Receive calls handle for each message, until the socket ends or holds something else.
func (c *Conn) Receive(handle func(Message)) {
	for {
		var m Message
		if c.decoder.Decode(&m) != nil {
			c.Finish()
			return
		}
		handle(m)
	}
}

// Finish makes Receive return after the messages that have been sent, even if the other end stays open.
func (c *Conn) Finish() { _ = c.socket.CloseRead() }

// Close ends Receive at once.
func (c *Conn) Close() {
	if c != nil {
		c.socket.Close()
	}
}
