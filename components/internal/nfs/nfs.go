// Package nfs finds files that another host has just made. A client of the Network File System remembers
// for up to a minute that a name was missing, unless it sees that the folder has changed. Opening a
// folder makes it look. The manual page nfs(5) describes both, under lookupcache and close-to-open.
package nfs

import (
	"io/fs"
	"os"
	"path/filepath"
)

// Refresh makes this host ask the server whether a folder has changed.
func Refresh(folder string) {
	// With the dot, only a folder opens. If it does not, the lookup that follows says why.
	if opened, err := os.Open(folder + string(filepath.Separator) + "."); err == nil {
		opened.Close()
	}
}

// Stat is [os.Stat], but before it fails it refreshes every folder on the way, and looks again.
func Stat(path string) (fs.FileInfo, error) {
	if info, err := os.Stat(path); err == nil {
		return info, nil
	}
	refreshAbove(path)
	return os.Stat(path)
}

func refreshAbove(path string) {
	if parent := filepath.Dir(path); parent != path {
		refreshAbove(parent)
		Refresh(parent)
	}
}
