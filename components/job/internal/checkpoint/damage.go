package checkpoint

import (
	"errors"
	"fmt"
	"syscall"
)

// A damageError says that a checkpoint's file is not as it was written.
type damageError struct{ error }

func damagef(format string, args ...any) error { return damageError{fmt.Errorf(format, args...)} }

// isDamage tells a fault of a file from one of the process, such as too many open files or a denied
// permission. Only the first is a reason to pass over a checkpoint, or to remove it.
func isDamage(err error) bool {
	_, found := errors.AsType[damageError](err)
	// A disk reports a bad sector as EIO, and some file systems a bad checksum as EBADMSG.
	return found || errors.Is(err, syscall.EIO) || errors.Is(err, syscall.EBADMSG)
}
