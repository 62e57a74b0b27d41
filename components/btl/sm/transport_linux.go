package sm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/framework"
)

type transport struct {
	polled []*link
	own    *segment
	wake   atomic.Pointer[func()]

	host   *framework.Host
	rank   int
	locals []int
	links  map[int]*link
	misses map[int]error
	// withdrawAccess ends this transport's share in siblingAccess.
	withdrawAccess func()
	// listeners sleep on pipes, in Go's poller. A futex would hold a thread, and with it a bound rank's only CPU.
	listeners sync.WaitGroup
}

func open(_ context.Context, h *framework.Host) (btl.Transport, error) {
	t := &transport{host: h, links: map[int]*link{}, misses: map[int]error{}, withdrawAccess: func() {}}
	h.OnClose(func(context.Context) error {
		t.withdrawAccess()
		t.listeners.Wait()
		return nil
	})
	return t, nil
}

func (t *transport) Name() string { return "sm" }

func (t *transport) atClose(step func() error) {
	t.host.OnClose(func(context.Context) error { return step() })
}

func (t *transport) Listen(_ context.Context, job *rte.Roster) ([]byte, error) {
	if t.rank, t.locals = job.Rank(), job.LocalRanks(); len(t.locals) == 1 {
		return []byte{}, nil
	}
	settings := t.host.Snapshot()
	mine := address{PID: os.Getpid(), RingSize: int(ringSize.Get(settings)) &^ (4*line - 1)}
	file, own, token, err := createSegment(len(t.locals), mine.RingSize)
	if err != nil {
		return nil, err
	}
	t.atClose(file.Close)
	t.atClose(own.unmap)
	t.own, mine.Token, mine.Segment = own, token, int(file.Fd())
	if _, mine.Life, err = t.pipe(); err != nil {
		return nil, err
	}
	bell, bellFD, err := t.pipe()
	if err != nil {
		return nil, err
	}
	mine.Bell = bellFD
	t.listeners.Go(func() {
		for rings := make([]byte, 256); ; t.rouse() {
			if _, err := bell.Read(rings); err != nil {
				return
			}
		}
	})
	if singleCopy.Get(settings) == "cma" {
		mine.Probe = uint64(uintptr(unsafe.Pointer(&own.head.token)))
		t.withdrawAccess = siblingAccess.grant()
	}
	return json.Marshal(mine)
}

// pipe returns the reading end of a pipe, and its number. Both ends stay open until the module closes.
func (t *transport) pipe() (*os.File, int, error) {
	var fds [2]int
	if err := unix.Pipe2(fds[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return nil, 0, fmt.Errorf("creating a pipe: %w", err)
	}
	reader := os.NewFile(uintptr(fds[0]), "pipe")
	t.atClose(func() error { return errors.Join(reader.Close(), unix.Close(fds[1])) })
	return reader, fds[0], nil
}

func (t *transport) rouse() {
	if wake := t.wake.Load(); wake != nil {
		(*wake)()
	}
}

func (t *transport) Dial(_ context.Context, addresses [][]byte) {
	otherProcesses := false
	for slot, rank := range t.locals {
		if rank != t.rank && addresses[rank] != nil {
			l, err := t.attach(slot, addresses[rank])
			t.links[rank], t.misses[rank] = l, err
			otherProcesses = otherProcesses || l != nil && l.pid != os.Getpid()
		}
	}
	if !otherProcesses {
		t.withdrawAccess()
	}
}

func (t *transport) attach(slot int, published []byte) (*link, error) {
	var theirs address
	if err := json.Unmarshal(published, &theirs); err != nil {
		return nil, err
	}
	peer, err := attachSegment(theirs, len(t.locals))
	if err != nil {
		return nil, err
	}
	l := &link{peer: peer, pid: theirs.PID, in: t.own.ring(slot), out: peer.ring(slices.Index(t.locals, t.rank))}
	// Being a reader of the bell too means that ringing a dead peer's raises no SIGPIPE.
	if l.bell, err = unix.Open(theirs.path(theirs.Bell), unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0); err != nil {
		return nil, errors.Join(err, peer.unmap())
	}
	if l.life, err = os.OpenFile(theirs.path(theirs.Life), os.O_RDONLY|unix.O_NONBLOCK, 0); err != nil {
		return nil, errors.Join(err, unix.Close(l.bell), peer.unmap())
	}
	t.atClose(l.close)
	t.listeners.Go(func() {
		_, _ = l.life.Read(make([]byte, 1)) // nothing is ever written
		l.ended.Store(true)
		t.rouse()
	})
	l.traits = params.Traits(t.host.Snapshot(), l.out.largestPayload())
	l.out.head.attached.Store(canWrite | t.probeCopy(l, theirs))
	return l, nil
}

// probeCopy tries to read the peer's token out of its memory.
func (t *transport) probeCopy(l *link, theirs address) uint32 {
	if singleCopy.Get(t.host.Snapshot()) != "cma" || theirs.Probe == 0 {
		return 0
	}
	token := make([]byte, len(theirs.Token))
	if err := l.copy(unix.SYS_PROCESS_VM_READV, token, theirs.Probe); err != nil || string(token) != theirs.Token {
		t.host.Logger().Info().Err(err).Int("pid", theirs.PID).Msg("no single copy; large messages go through the ring")
		return 0
	}
	return canCopy
}

func (t *transport) Links(rank int) ([]btl.Link, error) {
	l := t.links[rank]
	switch {
	case t.misses[rank] != nil:
		return nil, t.misses[rank]
	case l == nil:
		return nil, errors.New("it reaches only the other ranks of this host")
	}
	both := l.in.head.attached.Load() & l.out.head.attached.Load()
	if both&canWrite == 0 {
		return nil, errors.New("the peer could not map this rank's memory")
	}
	t.polled = append(t.polled, l)
	if both&canCopy != 0 {
		return []btl.Link{copyingLink{l}}, nil
	}
	return []btl.Link{l}, nil
}

func (t *transport) Poll() (moved bool) {
	for _, l := range t.polled {
		if l.in.owesRoom() {
			l.acknowledge()
		}
		if l.pending() && l.poll() {
			moved = true
		}
	}
	return moved
}

func (t *transport) Sleep(wake func()) {
	if len(t.polled) == 0 {
		return
	}
	t.wake.Store(&wake)
	t.own.head.sleeps.Store(1)
	for _, l := range t.polled {
		if l.down {
			continue
		}
		unread := l.out.cells - l.out.cellsRead
		if unread > 0 {
			l.out.head.writerSleeps.Store(1)
		}
		if l.pending() || l.in.owesRoom() || l.out.unread() < unread {
			wake()
		}
	}
}
