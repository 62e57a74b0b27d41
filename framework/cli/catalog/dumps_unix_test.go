//go:build unix

package catalog

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mca/mca/internal/openmpi"
)

func TestAPipeIsAwaitedOnlyWhileItHasAWriter(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "dump")
	if err := unix.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := new(installation).readDump(t.Context(), &openmpi.Catalog{}, pipe); err == nil || !strings.Contains(err.Error(), "no writer") {
		t.Errorf("without a writer: %v", err)
	}
	writer, err := os.OpenFile(pipe, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = writer.Close() }()
	ctx, cancel := context.WithTimeout(t.Context(), 60*time.Millisecond)
	defer cancel()
	if err := new(installation).readDump(ctx, &openmpi.Catalog{}, pipe); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("with a silent writer: %v", err)
	}
}
