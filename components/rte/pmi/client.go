package pmi

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mca/mca/components/rte/internal/identity"
	"github.com/mca/mca/components/rte/internal/session"
	"github.com/mca/mca/components/rte/internal/wire"
)

const finalizeTimeout = 2 * time.Second

var errSocketClosed = errors.New("the launcher has closed the socket PMI_FD. srun --mpi=pmi2 does that when a task's first program " +
	"leaves its job: give each program an srun of its own, or use --mpi=none")

// A client is a session.Conn.
type client struct {
	identity.Place
	timeout time.Duration
	conn    net.Conn
	replies chan wire.Message
	// readError is set before replies is closed.
	readError error
	reader    sync.WaitGroup
	leaving   atomic.Bool
	// unanswered says that a request failed half way, so that no other can follow it.
	unanswered bool

	space     string
	pieceSize int
	round     int
}

// takeSocket swaps an inherited descriptor for a copy that is close-on-exec.
func takeSocket(socket int) (net.Conn, error) {
	file := os.NewFile(uintptr(socket), "PMI_FD")
	defer file.Close()
	return net.FileConn(file)
}

func dial(ctx context.Context, conn net.Conn, place identity.Place, timeout time.Duration, lose func()) (session.Conn, error) {
	c := &client{Place: place, timeout: timeout, conn: conn, replies: make(chan wire.Message, 1)}
	c.reader.Go(func() {
		c.readError = c.read()
		close(c.replies)
		if !c.leaving.Load() {
			lose()
		}
	})
	if err := c.initialize(ctx); err != nil {
		c.disconnect()
		return nil, err
	}
	return c, nil
}

// read runs between requests too, since that is how the launcher's end is noticed.
func (c *client) read() error {
	decoder := wire.NewDecoder(c.conn)
	for {
		reply, err := decoder.Next()
		if errors.Is(err, wire.ErrMalformed) {
			return fmt.Errorf("the launcher sent a %w", err)
		}
		if err != nil {
			return session.ErrLost
		}
		select {
		case c.replies <- reply:
		default:
			return fmt.Errorf("the launcher sent %.40q unasked", reply["cmd"])
		}
	}
}

func (c *client) initialize(ctx context.Context) error {
	_, err := c.call(ctx, "init pmi_version=1 pmi_subversion=1", "response_to_init")
	if errors.Is(err, session.ErrLost) {
		return errSocketClosed
	}
	if err != nil {
		return err
	}
	maxes, err := c.call(ctx, "get_maxes", "maxes")
	if err != nil {
		return err
	}
	named, err := c.call(ctx, "get_my_kvsname", "my_kvsname")
	if err != nil {
		return err
	}
	c.space = named["kvsname"]
	// Launchers cut a line at 1024 bytes, and count a terminator in their limit on a value.
	const longestLine, restOfLine, smallestPiece = 1024, 100, 16
	limit, _ := strconv.Atoi(maxes["vallen_max"])
	if limit <= smallestPiece || c.space == "" || len(c.space) > longestLine/2 {
		return fmt.Errorf("the launcher's vallen_max %.20q or kvsname %.40q is unusable", maxes["vallen_max"], c.space)
	}
	c.pieceSize = min(limit-1, longestLine-restOfLine-len(c.space))
	return nil
}

// call sends one request and returns its reply, whose cmd must be want.
func (c *client) call(ctx context.Context, request, want string) (wire.Message, error) {
	verb, _, _ := strings.Cut(request, " ")
	c.unanswered = true
	// One short line at a time always fits the socket's buffer, so this does not block.
	if _, err := fmt.Fprintf(c.conn, "cmd=%s\n", request); err != nil {
		return nil, fmt.Errorf("%w: %w", session.ErrLost, err)
	}
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case reply, ok := <-c.replies:
		if !ok {
			return nil, c.readError
		}
		if reply["cmd"] != want {
			return nil, fmt.Errorf("the launcher answered PMI %s with %.40q", verb, reply["cmd"])
		}
		c.unanswered = false
		if rc := reply["rc"]; rc != "" && rc != "0" {
			return nil, fmt.Errorf("the launcher refused PMI %s with code %.12q: %.200q", verb, rc, strings.ReplaceAll(reply["msg"], "_", " "))
		}
		return reply, nil
	}
}

func (c *client) Close(ctx context.Context) error {
	defer c.disconnect()
	c.leaving.Store(true)
	if c.unanswered {
		return nil
	}
	// Even when ctx has ended: a launcher kills the job of a rank that leaves without this.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finalizeTimeout)
	defer cancel()
	if _, err := c.call(ctx, "finalize", "finalize_ack"); err != nil && !errors.Is(err, session.ErrLost) {
		return fmt.Errorf("taking leave of the launcher: %w", err)
	}
	return nil
}

func (c *client) disconnect() {
	c.leaving.Store(true)
	c.conn.Close()
	c.reader.Wait()
}
