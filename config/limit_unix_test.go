//go:build unix

package config_test

import (
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mca/mca/config"
)

func TestFilesWithoutAnEnd(t *testing.T) {
	t.Parallel()
	refused(t, config.File("/dev/zero"), "/dev/zero", "8 MiB")
	pipe := filepath.Join(t.TempDir(), "a.toml")
	must(t, unix.Mkfifo(pipe, 0o600))
	refused(t, config.File(pipe), "a.toml", "pipe")
}
