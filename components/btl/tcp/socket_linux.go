package tcp

import (
	"errors"
	"io"
	"net"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// localSendBuffer keeps the data in transit within the CPUs' caches. Between hosts a fixed size
// would throttle a long, fast link.
const localSendBuffer = 512 << 10

func control(raw syscall.RawConn, use func(fd int) error) error {
	var err error
	controlErr := raw.Control(func(fd uintptr) { err = use(int(fd)) })
	return errors.Join(controlErr, err)
}

// sizeBuffers runs before a socket connects or listens, since the window's scale is agreed then.
func (t *transport) sizeBuffers(_, _ string, raw syscall.RawConn) error {
	return control(raw, func(fd int) (err error) {
		if size := sendBuffer.Get(t.settings); size > 0 {
			err = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_SNDBUF, int(size))
		}
		if size := receiveBuffer.Get(t.settings); size > 0 && err == nil {
			err = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, int(size))
		}
		return err
	})
}

func (t *transport) prepareDial(network, address string, raw syscall.RawConn) error {
	// Otherwise each connection of a host's whole mesh would need a port to itself.
	sharePorts := func(fd int) error { return unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT, 1) }
	return errors.Join(control(raw, sharePorts), t.sizeBuffers(network, address, raw))
}

// detach returns conn's socket under a descriptor that Go's poller does not know.
// There, each packet would wake a thread.
func (t *transport) detach(conn *net.TCPConn, remote bool) (s socket, err error) {
	if err := conn.SetNoDelay(!useNagle.Get(t.settings)); err != nil {
		return s, err
	}
	if !remote && sendBuffer.Get(t.settings) == 0 {
		if err := conn.SetWriteBuffer(localSendBuffer); err != nil {
			return s, err
		}
	}
	raw, err := conn.SyscallConn()
	if err != nil {
		return s, err
	}
	err = control(raw, func(fd int) (err error) {
		s.fd, err = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
		return err
	})
	return s, err
}

// A socket never blocks, so its calls bypass Go's scheduler. Each takes two buffers, of which only
// the second may be empty, and returns 0 and no error if nothing can move now.
type socket struct{ fd int }

func (s socket) write(first, second []byte) (int, error) {
	return outcome(s.transfer(unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.MSG_NOSIGNAL, first, second))
}

func (s socket) read(first, second []byte) (int, error) {
	n, errno := s.transfer(unix.SYS_RECVFROM, unix.SYS_RECVMSG, 0, first, second)
	if n == 0 && errno == 0 {
		return 0, io.EOF
	}
	return outcome(n, errno)
}

func (s socket) transfer(plain, vectored, flags uintptr, first, second []byte) (n uintptr, errno syscall.Errno) {
	if len(second) == 0 {
		n, _, errno = unix.RawSyscall6(plain, uintptr(s.fd), uintptr(unsafe.Pointer(&first[0])), uintptr(len(first)), flags, 0, 0)
		return n, errno
	}
	parts := [2]unix.Iovec{{Base: &first[0]}, {Base: &second[0]}}
	parts[0].SetLen(len(first))
	parts[1].SetLen(len(second))
	message := unix.Msghdr{Iov: &parts[0], Iovlen: 2}
	n, _, errno = unix.RawSyscall(vectored, uintptr(s.fd), uintptr(unsafe.Pointer(&message)), flags)
	return n, errno
}

func outcome(n uintptr, errno syscall.Errno) (int, error) {
	switch errno {
	case 0:
		return int(n), nil
	case unix.EAGAIN, unix.EINTR:
		return 0, nil
	default:
		return 0, errno
	}
}
