package accept

import (
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/rs/zerolog"
)

type failingListener struct {
	net.Listener
	failures int
}

func (l *failingListener) Accept() (net.Conn, error) {
	if l.failures == 0 {
		return new(net.TCPConn), nil
	}
	l.failures--
	return nil, errors.New("too many open files")
}

func TestFailuresAreLoggedOnceAndOutlasted(t *testing.T) {
	var logged strings.Builder
	conn, err := Next(t.Context(), &failingListener{failures: 2}, new(zerolog.New(&logged)))
	if conn == nil || err != nil || strings.Count(logged.String(), "too many open files") != 1 {
		t.Errorf("got %v and %v, and logged %q", conn, err, &logged)
	}
}

// A rank that leaves closes its listeners some time before their context ends.
func TestAClosedListenerIsNoTrouble(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener.Close()
	var logged strings.Builder
	if _, err := Next(t.Context(), listener, new(zerolog.New(&logged))); !errors.Is(err, net.ErrClosed) || logged.Len() > 0 {
		t.Errorf("got %v, and logged %q", err, &logged)
	}
}
