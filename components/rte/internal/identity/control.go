package identity

import (
	"math"
	"os"

	"github.com/mca/mca/components/internal/control"
)

// TakeControl returns the socket to this library's own launcher, or nil under another or the second time.
func TakeControl() *control.Conn {
	socket, err := Number(control.SocketVariable, 0, math.MaxInt32)
	if err != nil || !inheritedSocket(socket) {
		return nil
	}
	_ = os.Unsetenv(control.SocketVariable)                                      // the name is valid
	conn, _ := control.Open(os.NewFile(uintptr(socket), control.SocketVariable)) // a job works without it
	return conn
}
