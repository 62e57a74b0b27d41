package runcmd

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mca/mca/config"
)

const fileList = "mca_base_param_files"

// environment returns the ranks' variables: those inherited, with the flags in place of any that
// spell the same settings.
func environment(standard config.Standard, declared *config.Snapshot) ([]string, error) {
	given, err := flagged(standard)
	if err != nil {
		return nil, err
	}
	replaced := map[string]bool{}
	for name := range given {
		replaced[settingOf(name, declared)] = true
	}
	prefix, inherited := cmp.Or(standard.Prefix, "OMPI_MCA_"), standard.Environ
	if inherited == nil {
		inherited = os.Environ()
	}
	env := slices.DeleteFunc(slices.Clone(inherited), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		name, ours := strings.CutPrefix(flat(name), flat(prefix))
		return ours && replaced[settingOf(name, declared)]
	})
	for _, name := range slices.Sorted(maps.Keys(given)) {
		env = append(env, prefix+name+"="+given[name])
	}
	return env, nil
}

// flagged returns the values that --mca and --file give, by name.
func flagged(standard config.Standard) (map[string]string, error) {
	given := map[string]string{}
	for flag := range slices.Chunk(standard.Args, 2) {
		name, value, _ := strings.Cut(flag[1], "=")
		name = flat(name)
		// The values stay out of the message: they could be secrets.
		if earlier, twice := given[name]; twice && earlier != value && name != fileList {
			return nil, fmt.Errorf("%s %q is given twice, with different values", flag[0], name)
		}
		given[name] = value
	}
	var paths []string
	for _, file := range slices.Backward(standard.Files) {
		path, err := listable(file)
		if err != nil {
			return nil, fmt.Errorf("--file: %w", err)
		}
		paths = append(paths, path)
	}
	if len(paths) > 0 {
		given[fileList] = strings.Join(paths, ",")
	}
	return given, nil
}

// listable returns a path by which every rank finds the file, wherever it works.
func listable(file string) (string, error) {
	info, err := os.Stat(file)
	if err != nil {
		return "", err
	}
	if info.Mode()&fs.ModeNamedPipe != 0 {
		return "", fmt.Errorf("%q is a pipe, which only one rank could read; save it as a file", file)
	}
	path := file
	if !filepath.IsAbs(path) {
		here, err := os.Getwd()
		if err != nil {
			return "", err
		}
		// Not cleaned: after a link, ".." does not lead where it seems to.
		path = here + string(filepath.Separator) + file
	}
	if strings.Contains(path, ",") || strings.TrimSpace(path) != path {
		return "", fmt.Errorf("%q cannot be passed on in %s, which is split at commas and trimmed; rename it, or name a link to it", path, fileList)
	}
	return path, nil
}

func flat(name string) string { return strings.ReplaceAll(strings.ToLower(name), ".", "_") }

// settingOf returns the one name of all the spellings of a setting.
func settingOf(name string, declared *config.Snapshot) string {
	if setting, err := declared.Lookup(name); err == nil {
		return setting.Name
	}
	// The list of a framework that only the program knows.
	return strings.TrimSuffix(strings.TrimSuffix(name, "_base_include"), "_base_exclude")
}
