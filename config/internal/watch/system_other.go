//go:build !linux

package watch

import (
	"io/fs"
	"os"
)

// Leases, file system types and change times are used on Linux alone.

func sharedFileSystem(string) string { return "" }

func hasWriter(*os.File) (writing, known bool) { return false, false }

func sameChangeTime(_, _ fs.FileInfo) bool { return true }
