//go:build !linux

package checkpoint

import "os"

func startWriteback(*os.File, int64, int64) {}

func awaitWriteback(*os.File, int64, int64) error { return nil }
