//go:build unix

package watch

import (
	"io/fs"
	"syscall"
)

const hasOwners = true

func ownerOf(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }
