package sm

import (
	"errors"
	"io"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mca/mca/components/btl"
)

// A link is the two rings between this rank and another.
type link struct {
	in, out  ring
	receiver btl.Receiver
	peer     *segment
	bell     int // the peer's
	// ended is set when the peer's life pipe closes, and down once the receiver has been told.
	ended atomic.Bool
	down  bool

	traits btl.Traits
	pid    int
	life   *os.File
}

func (l *link) Traits() btl.Traits    { return l.traits }
func (l *link) Attach(r btl.Receiver) { l.receiver = r }
func (l *link) InFlight() int         { return int(l.out.unread()) }

func (l *link) Send(header btl.Header, payload []byte) bool {
	if l.down || !l.out.write(header, payload) {
		return false
	}
	// Each side writes its own word before it reads the other's, so one of them sees both.
	l.ringIf(&l.peer.head.sleeps)
	return true
}

func (l *link) ringIf(asked *atomic.Uint32) {
	if asked.Load() != 0 && asked.Swap(0) != 0 {
		// A full pipe is a bell that is ringing already.
		_, _ = unix.Write(l.bell, []byte{0})
	}
}

var errEnded = errors.New("its process ended")

// poll delivers one frame at most: the caller may be waiting for just that one, and the next is
// better left in the ring until its receive is posted.
func (l *link) poll() bool {
	if l.down {
		return false
	}
	var err error
	if l.in.ready() {
		err = l.in.read(l.receiver)
	} else {
		err = errEnded
	}
	if err != nil {
		l.down = true
		l.receiver.Down(err)
	}
	return true
}

// acknowledge tells the writer what has been taken. It waits for the next poll, when the answer
// to a message is already on its way: done at once, it made a small message a third slower.
func (l *link) acknowledge() {
	l.in.giveRoomBack()
	l.ringIf(&l.in.head.writerSleeps)
}

// pending reports whether poll has anything to do.
func (l *link) pending() bool { return l.in.ready() || l.ended.Load() }

// A copyingLink can also copy between the two processes.
type copyingLink struct{ *link }

func (l copyingLink) Read(local []byte, remote uint64) error {
	if err := l.copy(unix.SYS_PROCESS_VM_READV, local, remote); err != nil {
		return err
	}
	// Only a look afterwards shows that the memory was still the message's throughout.
	return l.revoked()
}

func (l copyingLink) Write(local []byte, remote uint64) error {
	if err := l.revoked(); err != nil {
		return err
	}
	return l.copy(unix.SYS_PROCESS_VM_WRITEV, local, remote)
}

func (l copyingLink) Revoke() { l.out.head.attached.And(^uint32(canCopy)) }

var errRevoked = errors.New("it has taken its memory back")

func (l *link) revoked() error {
	if l.in.head.attached.Load()&canCopy == 0 {
		return errRevoked
	}
	return nil
}

func (l *link) copy(call uintptr, local []byte, remote uint64) error {
	for len(local) > 0 {
		// The number of a process that has ended may come to be another's.
		if l.ended.Load() {
			return errEnded
		}
		here := unix.Iovec{Base: &local[0]}
		here.SetLen(len(local))
		there := unix.RemoteIovec{Base: uintptr(remote), Len: len(local)}
		// A raw call keeps Go from handing the thread's work to another during so short a copy.
		n, _, errno := unix.RawSyscall6(call, uintptr(l.pid), uintptr(unsafe.Pointer(&here)), 1, uintptr(unsafe.Pointer(&there)), 1, 0)
		if errno != 0 {
			return errno
		}
		if n == 0 {
			return io.ErrNoProgress
		}
		local, remote = local[n:], remote+uint64(n)
	}
	return nil
}

func (l *link) close() error {
	return errors.Join(l.life.Close(), unix.Close(l.bell), l.peer.unmap())
}
