package sm

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/internal/accept"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// An address is what a rank publishes.
type address struct {
	Socket   string
	RingSize int
}

type transport struct {
	attached []*link
	wake     atomic.Pointer[func()]
	// woken says that the last Sleep has been answered, so that the other peers need not.
	woken atomic.Bool

	settings *config.Snapshot
	log      *zerolog.Logger
	job      *rte.Roster
	// token is what a peer reads out of this process, to see whether it can.
	token    []byte
	accepted chan *link

	ctx     context.Context // ends when the module closes
	workers sync.WaitGroup
}

func open(_ context.Context, h *framework.Host) (btl.Transport, error) {
	ctx, cancel := context.WithCancel(context.Background())
	t := &transport{settings: h.Snapshot(), log: h.Logger(), token: []byte(rand.Text()), accepted: make(chan *link), ctx: ctx}
	h.OnClose(func(context.Context) error {
		cancel()
		t.workers.Wait()
		return nil
	})
	return t, nil
}

func (t *transport) Name() string     { return "sm" }
func (t *transport) Exclusivity() int { return params.Exclusivity(t.settings) }
func (t *transport) ringSize() int    { return int(ringSize.Get(t.settings)) &^ (4*line - 1) }

func (t *transport) Listen(_ context.Context, job *rte.Roster) ([]byte, error) {
	t.job = job
	if len(job.LocalRanks()) == 1 {
		return nil, nil
	}
	mine := address{Socket: "@mca-sm-" + rand.Text(), RingSize: t.ringSize()}
	// A rank that cannot have shared memory says so now, and then nobody tries it.
	trial, err := segment{mine.RingSize, mine.RingSize}.create()
	if err != nil {
		return nil, err
	}
	trial.Close()
	listener, err := net.ListenUnix("unixpacket", &net.UnixAddr{Name: mine.Socket})
	if err != nil {
		return nil, err
	}
	t.workers.Go(func() { t.serve(listener) })
	t.workers.Go(func() {
		<-t.ctx.Done()
		listener.Close()
	})
	return json.Marshal(mine)
}

func (t *transport) serve(listener *net.UnixListener) {
	for {
		conn, err := accept.Next(t.ctx, listener, t.log)
		if err != nil {
			return
		}
		t.workers.Go(func() { t.admit(conn.(*net.UnixConn)) })
	}
}

// admit makes a link of a connection, and blocks until Accept has taken it.
func (t *transport) admit(conn *net.UnixConn) {
	l, err := t.handshake(t.ctx, conn, (*link).greetAsAcceptor)
	if err != nil {
		t.log.Debug().Err(err).Msg("turned a connection away")
		return
	}
	select {
	case t.accepted <- l:
	case <-t.ctx.Done():
		l.release()
	}
}

func (t *transport) Accept(ctx context.Context) (int, btl.Link, error) {
	select {
	case l := <-t.accepted:
		return l.rank, l, nil
	case <-ctx.Done():
		return 0, nil, ctx.Err()
	}
}

func (t *transport) Reaches(rank int, _ []byte) error {
	if rank == t.job.Rank() || !t.job.Local(rank) {
		return errors.New("it reaches only the other ranks of this host")
	}
	return nil
}

func (t *transport) Dial(ctx context.Context, rank int, published []byte) ([]btl.Link, error) {
	var theirs address
	if err := json.Unmarshal(published, &theirs); err != nil {
		return nil, err
	}
	file, err := segment{theirs.RingSize, t.ringSize()}.create()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	conn, err := net.DialUnix("unixpacket", nil, &net.UnixAddr{Name: theirs.Socket})
	if err != nil {
		return nil, err
	}
	l, err := t.handshake(ctx, conn, func(l *link) error { return l.greetAsDialer(rank, file) })
	if err != nil {
		return nil, err
	}
	return []btl.Link{l}, nil
}

func (t *transport) Poll() (moved bool) {
	if t.woken.Load() {
		t.woken.Store(false)
		for _, l := range t.attached {
			l.in.head.readerSleeps.Store(0)
		}
	}
	for _, l := range t.attached {
		if l.in.owesAck() {
			l.acknowledge()
		}
		if l.pending() && l.poll() {
			moved = true
		}
	}
	return moved
}

func (t *transport) Sleep(wake func()) {
	t.wake.Store(&wake)
	t.woken.Store(false)
	for _, l := range t.attached {
		if l.down {
			continue
		}
		l.in.head.readerSleeps.Store(1)
		unread := l.out.cells - l.out.cellsRead
		if unread > 0 {
			l.out.head.writerSleeps.Store(1)
		}
		if l.pending() || l.in.owesAck() || l.out.unread() < unread {
			wake()
		}
	}
}

// wakeUp sets woken first, so that whichever Sleep it cancels gets the call.
func (t *transport) wakeUp() {
	t.woken.Store(true)
	if wake := t.wake.Load(); wake != nil {
		(*wake)()
	}
}
