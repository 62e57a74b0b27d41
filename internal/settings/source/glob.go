package source

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/watch"
)

// Glob is the files that match a pattern, each a layer of its own.
func Glob(pattern string) Source {
	if pattern == "" {
		return withoutPath("file")
	}
	target := &watch.Target{Path: filepath.Dir(pattern), Dir: true, Pattern: filepath.Base(pattern)}
	return Source{spec{origin: problem.Origin{Kind: problem.KindFile, Name: pattern}, target: target}}
}

func (s Source) parseMatches(schema *param.Schema, content watch.Content) *Layer {
	l := &Layer{ReadAt: content.ReadAt, File: FileStatus{Path: s.origin.Name, Kind: s.origin.Kind, Found: len(content.Files) > 0, Expands: s.expand}}
	folder := filepath.Dir(s.origin.Name)
	_, badPattern := filepath.Match(s.target.Pattern, "")
	switch {
	case badPattern != nil || strings.ContainsAny(folder, "*?"):
		l.fail(s.origin, "is no valid pattern: only its last part can have *, ? or [...]")
	case isMissing(content.Err) && unexpanded(folder) == "":
		l.unread = content.Err
		if !s.optional {
			l.Notices = []problem.Problem{problem.New(problem.SeverityWarning, "", s.origin, "matches nothing, since its folder does not exist")}
		}
	case content.Err != nil:
		s.reportUnread(l, folder, content.Err)
	}
	for _, match := range content.Files {
		file := s.forMatch(filepath.Join(folder, match.Name))
		l.addPart(file.Parse(schema, watch.Content{Data: match.Data, ReadAt: content.ReadAt}))
	}
	return l
}

// forMatch returns the source of one matching file, with the pattern's options.
func (s Source) forMatch(path string) Source {
	file := File(path, watch.GuardNothing)
	file.origin.Kind, file.parser, file.expand, file.skipEmpty = s.origin.Kind, s.parser, s.expand, s.skipEmpty
	file.matched = true
	return file
}

func (l *Layer) addPart(part *Layer) {
	l.parts = append(l.parts, part)
	l.Entries, l.Subtables = append(l.Entries, part.Entries...), append(l.Subtables, part.Subtables...)
	l.Content = fmt.Appendf(l.Content, "%q=%q", part.File.Path, part.Content)
}

// keepLastParts keeps the values of each matching file that was emptied. One that is gone was removed on purpose.
func (s Source) keepLastParts(schema *param.Schema, read, applied *Layer) *Layer {
	before := map[string]*Layer{}
	for _, part := range applied.parts {
		before[part.File.Path] = part
	}
	kept := &Layer{ReadAt: read.ReadAt, File: read.File, Problems: read.Problems, Notices: read.Notices, unread: read.unread}
	for _, part := range read.parts {
		if old := before[part.File.Path]; old != nil {
			part = s.forMatch(part.File.Path).KeepLastValues(schema, part, old)
		}
		kept.addPart(part)
	}
	return kept
}

// Split returns the layers to rank, weakest first: the layer itself, or one for each file of a pattern.
func (l *Layer) Split() []*Layer {
	if len(l.parts) == 0 {
		return []*Layer{l}
	}
	return append([]*Layer{{Problems: l.Problems, Notices: l.Notices}}, l.parts...)
}
