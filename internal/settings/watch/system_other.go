//go:build !linux

package watch

import (
	"io/fs"
	"os"
	"time"
)

// Leases, file system types and change times are used on Linux alone.

func sharedFileSystem(string) string { return "" }

func hasWriter(*os.File) (writing, known bool) { return false, false }

func changeTime(fs.FileInfo) time.Time { return time.Time{} }
