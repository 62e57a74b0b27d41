package watch

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// sharedFileSystems are those that can change without this kernel's knowledge, by statfs type.
var sharedFileSystems = map[uint32]string{
	unix.NFS_SUPER_MAGIC:  "NFS",
	unix.SMB_SUPER_MAGIC:  "SMB",
	unix.SMB2_SUPER_MAGIC: "SMB",
	unix.CIFS_SUPER_MAGIC: "SMB",
	unix.CEPH_SUPER_MAGIC: "Ceph",
	unix.AFS_SUPER_MAGIC:  "AFS",
	unix.AFS_FS_MAGIC:     "AFS",
	unix.V9FS_MAGIC:       "9P",
	unix.FUSE_SUPER_MAGIC: "FUSE",
	0x0bd00bd0:            "Lustre",
	0x47504653:            "GPFS",
	0x19830326:            "BeeGFS",
}

// sharedFileSystem names the file system of path if it is a shared one.
func sharedFileSystem(path string) string {
	var stat unix.Statfs_t
	if unix.Statfs(path, &stat) != nil {
		return ""
	}
	return sharedFileSystems[uint32(stat.Type)]
}

// hasWriter asks for a read lease, which the kernel denies while the file is open for writing.
// It answers only the file's owner and holders of CAP_LEASE.
func hasWriter(file *os.File) (writing, known bool) {
	raw, err := file.SyscallConn()
	// NFS and SMB deny a lease whenever the server has delegated none, and know nothing of remote writers.
	if err != nil || sharedFileSystem(file.Name()) != "" {
		return false, false
	}
	_ = raw.Control(func(fd uintptr) {
		// A writer that arrives during the lease raises a signal. SIGIO would be fatal in a C host;
		// SIGURG is ignored by default, and Go programs get it all the time.
		if _, err := unix.FcntlInt(fd, unix.F_SETSIG, int(unix.SIGURG)); err != nil {
			return
		}
		_, err := unix.FcntlInt(fd, unix.F_SETLEASE, unix.F_RDLCK)
		if err == nil { // let go at once: the lease holds writers up
			_, _ = unix.FcntlInt(fd, unix.F_SETLEASE, unix.F_UNLCK)
		}
		writing = errors.Is(err, unix.EAGAIN)
		known = writing || err == nil
	})
	return writing, known
}

// changeTime moves with every write, rename or change of mode, and cannot be set back.
func changeTime(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
}
