package source

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/watch"
)

// FormatOf returns the extension, in lower case, that decides a file's syntax. That is the last known
// one in its name, so app.toml.new and app.toml~ are TOML. Others are those that the program has parsers for.
func FormatOf(path string, others ...string) string {
	known := append([]string{".toml", ".conf", ".yaml", ".yml", ".json"}, others...)
	name := strings.TrimRight(strings.ToLower(filepath.Base(path)), "~")
	for extension := filepath.Ext(name); extension != ""; extension = filepath.Ext(name) {
		if slices.Contains(known, extension) {
			return extension
		}
		name = strings.TrimSuffix(name, extension)
	}
	return strings.ToLower(filepath.Ext(path))
}

// An Input is a file, or standard input, that has been read for checking.
type Input struct {
	Name string
	// Format is the extension that decides the syntax.
	Format  string
	Content watch.Content
}

// ReadingInput returns a source that reads the input as s reads its own file: with its parser and its options.
func (s Source) ReadingInput(input Input) Source {
	file := File(input.Name, watch.GuardNothing)
	file.format, file.parser, file.expand, file.skipEmpty = input.Format, s.parser, s.expand, s.skipEmpty
	return constant(func(schema *param.Schema) *Layer { return file.Parse(schema, input.Content) })
}
