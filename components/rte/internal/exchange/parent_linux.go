package exchange

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/mca/mca/components/rte/internal/session"
)

// watchLauncher returns a test of whether the launcher has died. That is the nearest ancestor
// without the rank's variable: those between are wrappers, which may well outlive it.
func watchLauncher(variable string) (orphaned func() bool) {
	child, launcher := os.Getpid(), os.Getppid()
	for hasVariable(launcher, variable) {
		above, err := parentOf(launcher)
		if err != nil {
			break
		}
		child, launcher = launcher, above
	}
	return func() bool {
		parent, err := parentOf(child)
		return err == nil && parent != launcher || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH)
	}
}

func hasVariable(pid int, variable string) bool {
	environ, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)) // another user's process is no wrapper
	return slices.Contains(strings.Split(string(environ), "\x00"), variable)
}

func parentOf(pid int) (parent int, err error) {
	if pid == os.Getpid() {
		return os.Getppid(), nil
	}
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	var state string
	_, err = fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent)
	return parent, err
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
