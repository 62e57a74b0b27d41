// Package unixbtl is the transport of docs/transports.md. It carries frames over Unix sockets.
package unixbtl

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/framework"
)

var params = btl.NewParams("unix", 1000, btl.Traits{Latency: 10, Bandwidth: 1000, EagerLimit: 4096, MaxSendSize: 65536})

// Component is btl/unix. Its exclusivity of 1000 lies between those of tcp and sm.
var Component = btl.Framework.Component("unix", 20, open).Params(params.Descriptors()...)

type transport struct {
	host     *framework.Host
	job      *rte.Roster
	listener *net.UnixListener
	attached []*link
	wake     atomic.Pointer[func()]
	workers  sync.WaitGroup
}

func open(_ context.Context, h *framework.Host) (btl.Transport, error) {
	t := &transport{host: h}
	h.OnClose(func(context.Context) error { t.workers.Wait(); return nil })
	return t, nil
}

func (t *transport) Name() string     { return "unix" }
func (t *transport) Exclusivity() int { return params.Exclusivity(t.host.Snapshot()) }

func (t *transport) Listen(_ context.Context, job *rte.Roster) ([]byte, error) {
	folder, err := os.MkdirTemp("", "unixbtl") // only this user can enter it
	if err != nil {
		return nil, err
	}
	t.host.OnClose(func(context.Context) error { return os.RemoveAll(folder) })
	path := filepath.Join(folder, "socket")
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return nil, err
	}
	t.host.OnClose(func(context.Context) error { return listener.Close() })
	t.job, t.listener = job, listener
	return []byte(path), nil
}

func (t *transport) Reaches(rank int, _ []byte) error {
	if rank == t.job.Rank() || !t.job.Local(rank) {
		return errors.New("it reaches only the other ranks of this host")
	}
	return nil
}

func (t *transport) Dial(ctx context.Context, _ int, address []byte) ([]btl.Link, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", string(address))
	if err != nil {
		return nil, err
	}
	if err := binary.Write(conn, binary.LittleEndian, int32(t.job.Rank())); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return []btl.Link{t.newLink(conn)}, nil
}

func (t *transport) Accept(ctx context.Context) (int, btl.Link, error) {
	_ = t.listener.SetDeadline(time.Time{})
	defer context.AfterFunc(ctx, func() { _ = t.listener.SetDeadline(time.Now()) })()
	for ctx.Err() == nil {
		conn, err := t.listener.Accept()
		if err != nil {
			time.Sleep(time.Millisecond) // a lack of descriptors may pass
			continue
		}
		var rank int32
		if binary.Read(conn, binary.LittleEndian, &rank) == nil {
			return int(rank), t.newLink(conn), nil
		}
		conn.Close()
	}
	return 0, nil, ctx.Err()
}

func (t *transport) Poll() (moved bool) {
	for _, l := range t.attached {
		if len(l.incoming) > 0 {
			l.deliver(<-l.incoming)
			moved = true
		}
	}
	return moved
}

// Sleep stores wake before it looks, so that no frame can slip in between.
func (t *transport) Sleep(wake func()) {
	t.wake.Store(&wake)
	for _, l := range t.attached {
		if len(l.incoming) > 0 {
			wake()
		}
	}
}

func (t *transport) wakeUp() {
	if wake := t.wake.Swap(nil); wake != nil {
		(*wake)()
	}
}
