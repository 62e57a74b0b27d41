package exchange

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"syscall"
	"time"

	"github.com/mca/mca/components/internal/ancestors"
	"github.com/mca/mca/components/rte/internal/session"
)

// watchLauncher returns a test of whether the launcher has died. A wrapper may well outlive it.
func watchLauncher() (orphaned func() bool) {
	launcher, child := ancestors.Launcher()
	return func() bool {
		parent, err := ancestors.Parent(child)
		return err == nil && parent != launcher || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH)
	}
}

type watchedConn struct {
	session.Conn
	stop    chan struct{}
	watcher sync.WaitGroup
}

func watched(conn session.Conn, orphaned func() bool, lose func()) session.Conn {
	w := &watchedConn{Conn: conn, stop: make(chan struct{})}
	w.watcher.Go(func() {
		for tick := time.Tick(250 * time.Millisecond); !orphaned(); {
			select {
			case <-w.stop:
				return
			case <-tick:
			}
		}
		lose()
	})
	return w
}

func (w *watchedConn) Close(ctx context.Context) error {
	close(w.stop)
	w.watcher.Wait()
	return w.Conn.Close(ctx)
}
