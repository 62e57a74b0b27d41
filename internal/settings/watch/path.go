package watch

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// maxLinks is how many symbolic links Linux follows in one path.
const maxLinks = 40

// followPath resolves path from folder as the kernel does, and returns the link-free path and what is
// there. It calls visit in place of [os.Lstat] for each entry on the way, and stops at its first error.
func followPath(folder, path string, visit func(folder, name string, last bool) (fs.FileInfo, error)) (string, fs.FileInfo, error) {
	folder, rest := split(folder, path)
	for links := 0; len(rest) > 0; {
		name, last := rest[0], len(rest) == 1
		next := filepath.Join(folder, name)
		info, err := visit(folder, name, last)
		if err != nil {
			return "", nil, err
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			if last {
				return next, info, nil
			}
			folder, rest = next, rest[1:]
			continue
		}
		links++
		if links > maxLinks {
			return "", nil, syscall.ELOOP
		}
		to, err := os.Readlink(next)
		if err != nil {
			return "", nil, err
		}
		var first []string
		folder, first = split(folder, to)
		rest = append(first, rest[1:]...)
	}
	info, err := os.Lstat(folder)
	return folder, info, err
}

// split returns the folder at which a path starts, and its parts.
func split(folder, path string) (string, []string) {
	volume := filepath.VolumeName(path)
	path = filepath.ToSlash(path[len(volume):])
	if strings.HasPrefix(path, "/") {
		folder = volume + string(filepath.Separator)
	}
	return folder, strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
}
