package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/knadh/koanf/providers/rawbytes"
	"github.com/knadh/koanf/v2"

	"github.com/mca/mca/config/conffile"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/conflex"
	"github.com/mca/mca/internal/settings/limit"
	"github.com/mca/mca/internal/settings/scalar"
	"github.com/mca/mca/internal/settings/tomlfile"
	"github.com/mca/mca/internal/settings/watch"
)

// ask reads a provider.
func (src Source) ask(s *schema) *layer {
	l := &layer{}
	var parser koanf.Parser
	if src.parser != nil {
		parser = checkedParser{src.parser}
	}
	switch err := l.take(s, src.provider, parser, src.origin); {
	case errors.As(err, new(parseError)):
		src.failParse(s, l, err)
	case err != nil:
		err = s.providerError(err)
		l.unread = err
		l.fail(src.origin, "cannot be read: "+printable.Excerpt(err.Error()))
		if src.optional {
			l.problems[0].Severity = SeverityWarning
		}
	}
	return l
}

// parse turns the content of a file or folder into a layer.
func (src Source) parse(s *schema, content watch.Content) *layer {
	l := &layer{file: FileStatus{Path: src.origin.Name, Kind: src.origin.Kind, Found: !errors.Is(content.Err, fs.ErrNotExist)}}
	l.folder = src.target.Dir
	if content.Err != nil {
		if advice := unexpanded(src.origin.Name); advice != "" && !l.file.Found {
			return l.fail(src.origin, "cannot be read: "+advice)
		}
		if !errors.Is(content.Err, watch.ErrRefused) {
			l.unread = content.Err
		}
		if !l.file.Found && src.optional {
			return l
		}
		return l.fail(src.origin, "cannot be read: "+content.Err.Error())
	}
	if src.target.Dir {
		return src.parseFolder(s, l, content.Files)
	}
	text, err := scalar.Decode(content.Data)
	if err != nil {
		return l.fail(src.origin, err.Error())
	}
	l.content = text
	switch extension := strings.ToLower(filepath.Ext(src.origin.Name)); {
	case src.parser != nil:
		err = l.take(s, rawbytes.Provider(text), checkedParser{src.parser}, src.origin)
	case extension == ".toml":
		src.parseTOML(s, l, text)
	case extension == ".yaml" || extension == ".yml" || extension == ".json":
		l.fail(src.origin, "this program reads no "+extension+" files: give it a .toml file, or one of key = value lines")
	default:
		l.lastWins = true
		err = l.take(s, rawbytes.Provider(text), confParser{conffile.Parser(), l, src.origin}, src.origin)
	}
	if err != nil {
		src.failParse(s, l, err)
	}
	return l
}

// unexpanded says what is wrong with a missing path that only a shell would understand, or returns "".
func unexpanded(path string) string {
	if strings.HasPrefix(filepath.ToSlash(path), "~/") {
		return "the ~ of a source's path is not expanded; give the whole path"
	}
	matches, _ := filepath.Glob(path)
	matchesOthers := slices.ContainsFunc(matches, func(match string) bool { return filepath.Clean(match) != filepath.Clean(path) })
	if matchesOthers || strings.Contains(path, "*") {
		return "a source's path is not a pattern; give each file as a source of its own"
	}
	return ""
}

// failParse reports the error of a parser that is not ours.
func (src Source) failParse(s *schema, l *layer, err error) {
	at, message := src.origin, printable.Excerpt(err.Error())
	if crash, ok := errors.AsType[panicError](err); ok {
		l.fail(at, "panic while reading it: "+s.panicWords(crash.cause))
		return
	}
	if match := regexp.MustCompile(`\bline (\d+)`).FindStringSubmatch(message); match != nil {
		at.Line, _ = strconv.Atoi(match[1])
	}
	if s.secret && !errors.Is(err, limit.ErrDepth) && !errors.Is(err, limit.ErrSettings) && !errors.Is(err, limit.ErrFile) {
		message = "its syntax is wrong (the parser's words are withheld, since they may quote a secret)"
	}
	l.fail(at, message)
}

func (src Source) parseFolder(s *schema, l *layer, files []watch.File) *layer {
	var given pairs
	for _, file := range files {
		at := Origin{Kind: src.origin.Kind, Name: filepath.Join(src.origin.Name, file.Name)}
		name := flatName(strings.ReplaceAll(file.Name, "-", "_"))
		var value any = file.Data
		if d, known := s.find(name); !known || d.codec.name != bytesType {
			value = textOfFile(file.Data)
		}
		given = append(given, entry{name: name, raw: value, origin: at})
		l.content = fmt.Appendf(l.content, "%q=%q", file.Name, value)
	}
	if err := l.take(s, given, nil, src.origin); err != nil {
		l.fail(src.origin, err.Error())
	}
	return l
}

// textOfFile returns the text of a file without its final line break. Binary data stays as it is.
func textOfFile(data []byte) string {
	decoded, err := scalar.Decode(data)
	text := string(decoded)
	if err != nil || strings.Contains(text, "\x00") || !utf8.Valid(data) && !isText(text) {
		return string(data)
	}
	return strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r")
}

func (src Source) parseTOML(s *schema, l *layer, text []byte) {
	l.toml = true
	at := src.origin
	document, err := tomlfile.Read(text)
	if err != nil {
		message := err.Error()
		if syntax, ok := errors.AsType[*tomlfile.Error](err); ok {
			at.Line, message = syntax.Line, syntax.Message
			if d, known := s.find(strings.Join(syntax.Clash, "_")); known && d.members != nil {
				message += syntax.ListHint()
			}
		}
		l.fail(at, message)
		return
	}
	keys, nameBytes := document.Size()
	l.entries = make([]entry, 0, keys)
	var names strings.Builder // one allocation backs them all
	names.Grow(nameBytes)
	for key := range document.Keys(s.takesWhole) {
		start, last := names.Len(), len(key.Path)-1
		for _, table := range key.Path[:last] {
			names.WriteString(table)
			names.WriteByte('_')
		}
		tableBytes := uint16(names.Len() - start)
		names.WriteString(key.Path[last])
		at.Line = key.Line
		l.entries = append(l.entries, entry{name: names.String()[start:], tableBytes: tableBytes, raw: key.Value, origin: at})
	}
}

// confParser is conffile's parser, but keeps each setting's line and reports every bad one.
type confParser struct {
	koanf.Parser
	layer *layer
	file  Origin
}

func (p confParser) Unmarshal(text []byte) (map[string]any, error) {
	// A file of junk would otherwise cost memory for each of its lines.
	const mostErrors = 1000
	given := make(pairs, 0, min(bytes.Count(text, []byte("\n"))+1, limit.Settings))
	at := p.file
	for token := range conflex.Lex(text) {
		at.Line = token.Line
		switch token.Kind {
		case conflex.Setting, conflex.Option:
			given = append(given, entry{name: token.Name, raw: token.Value, origin: at})
		case conflex.Invalid:
			p.layer.fail(at, token.Err.Error())
			if errors.Is(token.Err, limit.ErrSettings) {
				given = nil
			}
		default:
		}
		if len(p.layer.problems) >= mostErrors {
			p.layer.fail(at, "too many errors: the rest of the file was not read")
			break
		}
	}
	return given.Read()
}
