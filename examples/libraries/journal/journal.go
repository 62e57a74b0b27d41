// Package journal is a library that records what a program does. It knows nothing of the library
// blob, and has a framework and a component of the same names.
package journal

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// Storage is the framework of places to write the journal to.
var Storage = framework.NewOne[io.Writer]("storage", "keeps the journal")

var (
	path = config.New("storage_disk_path", "journal.log", "the journal's file")

	disk   = Storage.Component("disk", 10, openDisk).Params(path)
	stderr = Storage.Component("stderr", 1, func(context.Context, *framework.Host) (io.Writer, error) { return os.Stderr, nil })
)

// Components returns the library's components, for the program to open.
func Components() []*framework.Component { return []*framework.Component{disk, stderr} }

// Record adds a line to the journal.
func Record(rt *framework.Runtime, action, subject string) error {
	return Storage.Use(rt, func(w io.Writer) error {
		_, err := fmt.Fprintf(w, "%s %q\n", action, subject)
		return err
	})
}

func openDisk(_ context.Context, h *framework.Host) (io.Writer, error) {
	if h.DryRun() {
		return io.Discard, nil
	}
	file, err := os.OpenFile(path.Get(h.Snapshot()), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	h.OnClose(func(context.Context) error { return file.Close() })
	return file, nil
}
