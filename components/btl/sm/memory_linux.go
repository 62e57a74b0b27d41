package sm

import (
	"errors"
	"io"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// peerMemory copies between the two processes of a link.
type peerMemory struct{ link *link }

var errRevoked = errors.New("it has taken its memory back")

func (m peerMemory) Read(local []byte, remote uint64) error {
	err := m.copy(unix.SYS_PROCESS_VM_READV, local, remote)
	// Only a look afterwards shows that the memory was still the message's throughout.
	if err == nil && m.link.in.head.revoked.Load() {
		return errRevoked
	}
	return err
}

// Write sets its own word before it reads the other, as Revoke does, so one of them sees both.
func (m peerMemory) Write(local []byte, remote uint64) error {
	m.link.out.head.copying.Store(true)
	defer m.link.out.head.copying.Store(false)
	if m.link.in.head.revoked.Load() {
		return errRevoked
	}
	return m.copy(unix.SYS_PROCESS_VM_WRITEV, local, remote)
}

// revokeWait is far longer than the largest Write takes in a process that is not stopped.
const revokeWait = 250 * time.Millisecond

func (m peerMemory) Revoke() bool {
	writing := func() bool { return m.link.in.head.copying.Load() && !m.link.ended.Load() }
	if !m.link.out.head.revoked.Swap(true) {
		for limit := time.Now().Add(revokeWait); writing() && time.Now().Before(limit); {
			time.Sleep(time.Millisecond)
		}
	}
	return !writing()
}

func (m peerMemory) copy(call uintptr, local []byte, remote uint64) error {
	for len(local) > 0 {
		// The number of a process that has ended may come to be another's.
		if m.link.ended.Load() {
			return errEnded
		}
		here := unix.Iovec{Base: &local[0]}
		here.SetLen(len(local))
		there := unix.RemoteIovec{Base: uintptr(remote), Len: len(local)}
		// A raw call keeps Go from handing the thread's work to another during so short a copy.
		n, _, errno := unix.RawSyscall6(call, uintptr(m.link.pid), uintptr(unsafe.Pointer(&here)), 1, uintptr(unsafe.Pointer(&there)), 1, 0)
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
