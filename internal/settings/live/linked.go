package live

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/mca/mca/internal/settings/source"
	"github.com/mca/mca/internal/settings/watch"
)

// linkedFiles are the files that settings name, through NAME_FILE or as a Content, by absolute path.
type linkedFiles map[string]watch.Content

// A linkedReader reads the linked files of one candidate, each once.
type linkedReader struct {
	ctx      context.Context
	readFile source.FileReader
	folder   string // that relative paths start from
	// known need not be read again, and applied are in effect.
	known, applied linkedFiles
	used           linkedFiles
}

var errEmptied = errors.New("it has become empty")

func (r *linkedReader) read(path string) ([]byte, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(r.folder, path)
	}
	content, isKnown := r.used[path]
	if !isKnown {
		content, isKnown = r.known[path]
	}
	if !isKnown {
		content = r.readFile(r.ctx, watch.Target{Path: path})
	}
	r.used[path] = content
	if content.Err == nil && len(content.Data) == 0 && len(r.applied[path].Data) > 0 {
		return nil, errEmptied
	}
	return content.Data, content.Err
}

// readTogether reads the files again until two passes agree. A certificate and its key that are
// replaced at one moment, as by the swap of a link, are then both old or both new.
func (files linkedFiles) readTogether(ctx context.Context, readFile source.FileReader) linkedFiles {
	const mostPasses = 4
	var last linkedFiles
	for range mostPasses {
		pass := linkedFiles{}
		for path, content := range files {
			if !isPipe(path) {
				content = readFile(ctx, watch.Target{Path: path})
			}
			pass[path] = content
		}
		if len(pass) < 2 || pass.equal(last) {
			return pass
		}
		last = pass
	}
	return last
}

func (files linkedFiles) equal(others linkedFiles) bool {
	return maps.EqualFunc(files, others, func(a, b watch.Content) bool { return bytes.Equal(a.Data, b.Data) && (a.Err == nil) == (b.Err == nil) })
}

// paths returns those of the files that can be watched.
func (files linkedFiles) paths() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(files)), isPipe)
}

// isPipe reports whether a file can be read only once.
func isPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&fs.ModeNamedPipe != 0
}
