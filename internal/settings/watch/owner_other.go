//go:build !unix

package watch

import "io/fs"

// hasOwners is off where a file's mode does not say who may write to it.
const hasOwners = false

func ownerOf(fs.FileInfo) int { return 0 }
