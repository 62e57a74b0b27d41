package live

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/mca/mca/internal/settings/resolve"
	"github.com/mca/mca/internal/settings/source"
	"github.com/mca/mca/internal/settings/watch"
)

// Preview loads the sources of opts, and then those of after as a reload would if each had taken the
// place of its counterpart. The candidate can be compared with the report, and not published.
func Preview(ctx context.Context, opts Options, after []source.Source) (resolve.Report, *Candidate) {
	current := newLoader(opts).propose(ctx, Reload(), nil)
	opts.Sources = after
	next := newLoader(opts)
	if len(after) == len(current.layers) {
		next.schema, next.applied = current.Snapshot.Schema(), current.layers
	}
	return current.Report, next.propose(ctx, Reload(), current.Snapshot)
}

// PreviewFile is what a reload would propose if path had been saved over the main file. It changes
// nothing in the store, whose lock must be held.
func (s *Store) PreviewFile(ctx context.Context, path string) (*Candidate, error) {
	copied := *s.loader
	var err error
	copied.sources, err = WithMainFile(copied.sources, path, watch.Read(ctx, watch.Target{Path: path}))
	copied.readFile = watch.Read
	if err != nil {
		return nil, err
	}
	return copied.propose(ctx, Reload(), s.Snapshot()), nil
}

// WithMainFile returns the sources with another file's content in place of the main file. That is the strongest
// ordinary file that exists, or else the strongest that could.
func WithMainFile(sources []source.Source, path string, content watch.Content) ([]source.Source, error) {
	main := -1
	for i, s := range slices.Backward(sources) {
		if !s.CanBeMain() {
			continue
		}
		if _, err := os.Stat(s.Target().Path); err == nil {
			main = i
			break
		}
		main = max(main, i)
	}
	if main < 0 {
		return nil, errors.New("this program reads no settings file that another could replace")
	}
	if errors.Is(content.Err, fs.ErrNotExist) {
		return nil, &fs.PathError{Op: "read", Path: path, Err: content.Err}
	}
	sources = slices.Clone(sources)
	sources[main] = sources[main].Replaced(path, content)
	return sources, nil
}
