package watch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mca/mca/internal/settings/limit"
)

// dataLink is the link that Kubernetes swaps to publish a new version of a mounted folder.
const dataLink = "..data"

func versioned(folder string) bool {
	_, err := os.Stat(rawJoin(folder, dataLink))
	return err == nil
}

var backupSuffixes = []string{
	"~", ".bak", ".orig", ".swp",
	".dpkg-dist", ".dpkg-new", ".dpkg-old", ".dpkg-tmp", ".rpmnew", ".rpmorig", ".rpmsave",
}

// skipped reports whether a name is that of a hidden file or a backup.
func skipped(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "#") ||
		slices.ContainsFunc(backupSuffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

// rawJoin joins without cleaning, which would misread "link/..".
func rawJoin(folder, name string) string { return folder + string(filepath.Separator) + name }

// member is an entry of a Dir target that may hold a value.
type member struct {
	path string
	link bool
}

// members lists a Dir target by name.
func members(folder, pattern string) (map[string]member, error) {
	found, err := list(folder, pattern)
	if err != nil {
		return nil, err
	}
	// Kubernetes adds and removes the visible links only after the swap, so they lag behind the version.
	version, err := list(rawJoin(folder, dataLink), pattern)
	if err != nil {
		if errors.Is(withoutPath(err), fs.ErrNotExist) {
			return found, nil
		}
		return nil, err
	}
	for name, m := range found {
		if m.link {
			if to, err := os.Readlink(m.path); err != nil || to == rawJoin(dataLink, name) {
				continue
			}
		}
		version[name] = m
	}
	return version, nil
}

func list(path, pattern string) (map[string]member, error) {
	folder, info, err := open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = folder.Close() }()
	if !info.IsDir() {
		return nil, refuse("a file, not a folder")
	}
	found := map[string]member{}
	for {
		entries, err := folder.ReadDir(256)
		if errors.Is(err, io.EOF) {
			return found, nil
		} else if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if name := entry.Name(); !entry.IsDir() && !skipped(name) && matches(pattern, name) {
				found[name] = member{rawJoin(path, name), entry.Type()&fs.ModeSymlink != 0}
			}
		}
		if len(found) > limit.Settings {
			return nil, refuse("%w", limit.ErrSettings)
		}
	}
}

// folder reads a Dir target as one set: no file changed from before the first was read until after the last.
func (r *readAttempt) folder(ctx context.Context, target Target) ([]File, error) {
	before := stateOf(target)
	most := limit.ValueBytes + len("\r\n")
	if target.Pattern != "" {
		most = limit.FileBytes
	}
	files, err := r.values(ctx, before, most)
	if !before.equal(stateOf(target)) {
		return nil, errWriting
	}
	return files, err
}

func (r *readAttempt) values(ctx context.Context, folder targetState, most int) ([]File, error) {
	if folder.err != nil {
		return nil, folder.err
	}
	files := make([]File, 0, len(folder.files))
	total := 0
	for _, name := range slices.Sorted(maps.Keys(folder.files)) {
		data, err := r.value(ctx, folder.files[name], most)
		err = withoutPath(err)
		if errors.Is(err, fs.ErrNotExist) {
			err = errors.New("a link to nothing") // the folder itself is not missing
		}
		if err != nil {
			return nil, fmt.Errorf("file %q: %w", name, err)
		}
		total += len(data)
		if total > limit.FileBytes {
			return nil, errTooLarge
		}
		files = append(files, File{name, data})
	}
	return files, nil
}

func (r *readAttempt) value(ctx context.Context, file fileState, most int) ([]byte, error) {
	switch {
	case file.err != nil:
		return nil, file.err
	case !file.info.Mode().IsRegular():
		return nil, refuse("not a regular file")
	case file.info.Size() > limit.FileBytes:
		return nil, errTooLarge
	case file.info.Size() > int64(most):
		return nil, refuse("%w", limit.ErrValue)
	}
	return r.file(ctx, file.path)
}

func matches(pattern, name string) bool {
	matched, _ := filepath.Match(pattern, name) // the source reports a bad pattern
	return pattern == "" || matched
}
