//go:build unix

package identity

import "golang.org/x/sys/unix"

// inheritedSocket tells a launcher's socket from one that Go opened under the same number: those
// are all close-on-exec, and so cannot have come through an exec.
func inheritedSocket(fd int) bool {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	if err != nil || flags&unix.FD_CLOEXEC != 0 {
		return false
	}
	kind, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TYPE)
	return err == nil && kind == unix.SOCK_STREAM
}
