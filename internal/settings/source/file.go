package source

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/knadh/koanf/providers/rawbytes"
	"github.com/knadh/koanf/v2"

	"github.com/mca/mca/internal/settings/codec"
	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/scalar"
	"github.com/mca/mca/internal/settings/tomlfile"
	"github.com/mca/mca/internal/settings/watch"
)

// Parse turns the content of the source's file or folder into a layer.
func (s Source) Parse(schema *param.Schema, content watch.Content) *Layer {
	if s.target.Pattern != "" {
		return s.parseMatches(schema, content)
	}
	l := &Layer{Shared: s.shared, Folder: s.target.Dir, CanBeMain: s.CanBeMain(), ReadAt: content.ReadAt}
	l.File = FileStatus{Path: s.origin.Name, Kind: s.origin.Kind, Found: !isMissing(content.Err), Expands: s.expand}
	switch {
	case content.Err != nil:
		s.reportUnread(l, s.origin.Name, content.Err)
	case s.target.Dir:
		s.parseFolder(l, schema, content)
	default:
		s.parseFile(l, schema, content.Data)
	}
	return s.finish(l)
}

func isMissing(err error) bool { return errors.Is(err, fs.ErrNotExist) }

// isHidden reports whether a folder on the way to path keeps this user from seeing if it exists.
func isHidden(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrPermission)
}

func (s Source) reportUnread(l *Layer, path string, err error) {
	if advice := unexpanded(path); advice != "" && isMissing(err) {
		l.fail(s.origin, "cannot be read: "+advice)
		return
	}
	if !errors.Is(err, watch.ErrRefused) {
		l.unread = err
	}
	switch {
	case errors.Is(err, watch.ErrUntrusted):
		// An error would let any user keep the program from starting.
		l.File.Found = false
		l.Notices = []problem.Problem{problem.New(problem.SeverityWarning, "", s.origin, "is not applied: "+err.Error())}
	case s.skipIfHidden && isHidden(s.origin.Name):
		l.File.Found = false
	case !isMissing(err) || !s.optional:
		reason := err.Error()
		if isHidden(path) {
			reason = "this user may not look into its folder"
		}
		l.fail(s.origin, "cannot be read: "+reason)
	}
}

// unexpanded says what is wrong with a missing path that only a shell would understand, or returns "".
func unexpanded(path string) string {
	if strings.HasPrefix(filepath.ToSlash(path), "~/") || strings.HasPrefix(path, "$") || strings.Contains(path, "/$") {
		return "a ~ or a variable in a source's path is not expanded; give the whole path"
	}
	matches, _ := filepath.Glob(path) // a bad pattern is an ordinary name
	matchesOthers := slices.ContainsFunc(matches, func(match string) bool { return filepath.Clean(match) != filepath.Clean(path) })
	if matchesOthers || strings.Contains(path, "*") || strings.Contains(path, "{") && strings.Contains(path, ",") {
		return "this path is not read as a pattern; give each file by itself or, in the program, use config.Glob"
	}
	return ""
}

func (s Source) parseFile(l *Layer, schema *param.Schema, data []byte) {
	l.blank = isBlank(data)
	text, err := scalar.Decode(data)
	if err != nil {
		l.fail(s.origin, err.Error())
		return
	}
	l.Content = text
	var parser koanf.Parser
	switch extension := cmp.Or(s.format, FormatOf(s.origin.Name)); {
	case s.dotEnvPrefix != nil:
		parser = dotEnvParser{l, schema, *s.dotEnvPrefix, s.origin}
	case s.parser != nil:
		parser = checkedParser{s.parser}
	case extension == ".toml":
		parser, l.TOML = &tomlfile.Parser{}, true
	case extension == ".yaml" || extension == ".yml" || extension == ".json":
		l.fail(s.origin, "this program reads no "+extension+" files: give it a .toml file, or one of key = value lines")
		return
	default:
		parser, l.LastWins = confParser{l, s.origin}, true
	}
	if err := l.load(schema, rawbytes.Provider(text), parser, s.origin); err != nil {
		l.failParse(schema, s.origin, err)
	}
}

func (s Source) parseFolder(l *Layer, schema *param.Schema, content watch.Content) {
	l.blank, l.versioned, l.emptyFiles = len(content.Files) == 0, content.Versioned, map[string]bool{}
	var given entryList
	for _, file := range content.Files {
		name := param.FlatName(keySeparators.Replace(file.Name))
		at := problem.Origin{Kind: s.origin.Kind, Name: filepath.Join(s.origin.Name, file.Name)}
		value := valueOfFile(schema.Find(name), file.Data)
		l.Content = fmt.Appendf(l.Content, "%q=%q", file.Name, value)
		if d := schema.Find(name); d != nil && d.Codec.Name == codec.ContentType {
			value = filepath.Join(s.target.Path, file.Name) // the file is the content
		}
		given = append(given, Entry{Name: name, Raw: value, Origin: at})
		l.emptyFiles[file.Name] = len(file.Data) == 0
	}
	given.loadInto(l, schema, s.origin)
}

// valueOfFile returns a file's text without its final line break. Binary data stays as it is, and
// so does any file for a parameter of type []byte.
func valueOfFile(d *param.Declaration, data []byte) any {
	if d != nil && d.Codec.Name == codec.BytesType {
		return data
	}
	decoded, err := scalar.Decode(data)
	text := string(decoded)
	if err != nil || strings.Contains(text, "\x00") || !utf8.Valid(data) && !codec.IsText(text) {
		return string(data)
	}
	return strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r")
}
