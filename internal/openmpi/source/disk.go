package source

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/mca/mca/internal/openmpi/tuned"
	"github.com/mca/mca/internal/settings/watch"
)

// Disk tells the rules what this machine has of the files that settings name. It reads each file once,
// and is not safe for concurrent use. The zero value finds nothing and misses nothing.
type Disk struct {
	// Folders are where a relative path may start.
	Folders []string
	// IsJobs says that the job sees the files that this process does, so that one that is not found is missing.
	IsJobs bool
	// Made holds the last parts of the names of files that are written before the job starts.
	Made map[string]bool
	// MakesFolders says that folders are made before the job starts.
	MakesFolders bool

	read func(path string) *File
}

// File is a file that a setting names.
type File struct {
	Path, Text string

	tune         *Set // its settings as a tune file, once they are read
	rulesChecked bool
	rulesFault   *tuned.Fault
}

// RulesFault is [tuned.Check], which it runs once.
func (f *File) RulesFault(major int) *tuned.Fault {
	if !f.rulesChecked {
		f.rulesChecked, f.rulesFault = true, tuned.Check(f.Text, major)
	}
	return f.rulesFault
}

// NewDisk returns a Disk that looks for relative paths in the working folder, and then beside a file, if one is given.
func NewDisk(ctx context.Context, isJobs bool, beside string) Disk {
	files := map[string]*File{}
	return Disk{Folders: []string{".", filepath.Dir(beside)}, IsJobs: isJobs, read: func(path string) *File {
		file, known := files[path]
		if known {
			return file
		}
		// A device or a pipe could block.
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			if content := watch.Read(ctx, watch.Target{Path: path}); content.Err == nil {
				file = &File{Path: path, Text: string(content.Data)}
			}
		}
		files[path] = file
		return file
	}}
}

// Read returns the file that the job will find at a path, if this machine has it.
func (d Disk) Read(path string) (*File, bool) {
	if d.read == nil || d.Made[filepath.Base(path)] {
		return nil, false
	}
	if filepath.IsAbs(path) {
		file := d.read(path)
		return file, file != nil
	}
	for _, folder := range d.Folders {
		if file := d.read(filepath.Join(folder, path)); file != nil {
			return file, true
		}
	}
	return nil, false
}

// Lacks reports whether the job will surely find nothing at a path. A relative one depends on where it starts.
func (d Disk) Lacks(path string) bool {
	if !d.IsJobs || !filepath.IsAbs(path) || d.Made[filepath.Base(path)] {
		return false
	}
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// LacksFolder is Lacks for a folder.
func (d Disk) LacksFolder(path string) bool { return !d.MakesFolders && d.Lacks(path) }

// LacksProgram is Lacks for a program, whose name alone is looked for on PATH.
func (d Disk) LacksProgram(name string) bool {
	if name != filepath.Base(name) {
		return d.Lacks(name)
	}
	if !d.IsJobs || d.Made[name] {
		return false
	}
	_, err := exec.LookPath(name)
	return errors.Is(err, exec.ErrNotFound)
}
