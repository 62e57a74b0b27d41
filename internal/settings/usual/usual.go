// Package usual says where the standard settings files are.
package usual

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mca/mca/internal/settings/watch"
)

// Guard returns how one of the paths of [Files] is kept safe from other users. The working
// folder is the user's own choice, so the way to it is not judged.
func Guard(path string) watch.Guard {
	if filepath.Dir(path) == "." {
		return watch.GuardFile
	}
	return watch.GuardPath
}

// Files returns the ordinary files, weakest first, and the override file. The arguments are the
// fields of config.Standard, and an empty one has its default.
func Files(file, folder, systemFolder string) (ordinary []string, override string) {
	file, folder = cmp.Or(file, "mca-params.toml"), cmp.Or(folder, "mca")
	systemFolder = cmp.Or(systemFolder, filepath.Join("/etc", folder))
	folders := []string{systemFolder}
	// A user without a home has no such folder, and that is no error.
	if home, err := os.UserConfigDir(); err == nil {
		folders = append(folders, filepath.Join(home, folder))
	}
	// The working folder may be one of the others, whose file must not be read twice.
	here, _ := os.Getwd()
	for _, folder := range append(slices.DeleteFunc(folders, func(folder string) bool { return folder == here }), "") {
		ordinary = append(ordinary, filepath.Join(folder, file))
	}
	extension := filepath.Ext(file)
	return ordinary, filepath.Join(systemFolder, strings.TrimSuffix(file, extension)+"-override"+extension)
}
