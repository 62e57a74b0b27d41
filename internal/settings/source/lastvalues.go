package source

import (
	"bytes"
	"fmt"
	"path/filepath"

	"github.com/mca/mca/internal/settings/codec"
	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
)

// KeepLastValues fills in, from the layer in effect, what a new reading of the source has lost by
// accident: the source is missing, empty or does not answer.
func (s Source) KeepLastValues(schema *param.Schema, read, applied *Layer) *Layer {
	var cause string
	switch {
	case read.unread != nil && (applied.unread == nil || read.Broken()):
		cause = fmt.Sprintf("cannot be read (%v)", read.unread)
	case read.blank && (len(applied.Entries)+len(applied.Subtables) > 0 || read.Broken()):
		cause = "is empty"
	case len(read.parts) > 0:
		return s.keepLastParts(schema, read, applied)
	case read.Folder && !read.Broken():
		return keepLastFiles(schema, read, applied)
	default:
		return read
	}
	message := cause + "; its last values stay in effect"
	if read.blank && read.File.Path != "" && !read.Folder {
		message += " (to drop them, save it with only a comment)"
	}
	kept := *applied
	kept.File, kept.ReadAt = read.File, read.ReadAt
	kept.Notices = []problem.Problem{problem.New(problem.SeverityWarning, "", s.origin, message)}
	return &kept
}

// keepLastFiles returns a folder's layer with the last values of the files that are gone or have no bytes.
func keepLastFiles(schema *param.Schema, read, applied *Layer) *Layer {
	kept := *read
	kept.Entries, kept.Notices = nil, nil
	warn := func(e Entry, message string) {
		kept.Notices = append(kept.Notices, problem.New(problem.SeverityWarning, e.Name, e.Origin, message))
	}
	var empty []Entry
	for _, e := range read.Entries {
		if read.emptyFiles[filepath.Base(e.Origin.Name)] {
			empty = append(empty, e)
		} else {
			kept.Entries = append(kept.Entries, e)
		}
	}
	// By setting and not by file, so that a file can be renamed to another spelling.
	stillSet := kept.Settings(schema)
	keptFiles := map[string]bool{}
	for _, old := range applied.Entries {
		setting, known := old.Setting(schema)
		emptied := read.emptyFiles[filepath.Base(old.Origin.Name)]
		if !known || stillSet[setting] != nil || read.versioned && !emptied {
			continue
		}
		kept.Entries = append(kept.Entries, old)
		keptFiles[old.Origin.Name] = true
		if !emptied {
			warn(old, "is gone; its last value stays in effect")
		} else if codec.Spell(old.Raw) != "" {
			warn(old, "is empty; its last value stays in effect (to set an empty value, write a line break)")
		}
	}
	for _, e := range empty {
		if schema.Sets(e.Name) && !keptFiles[e.Origin.Name] {
			warn(e, "is empty, and is not applied (to set an empty value, write a line break)")
		}
	}
	return &kept
}

// isBlank reports whether text has only what an editor or a shell writes for no text at all:
// white space and a byte order mark, in UTF-8 or UTF-16.
func isBlank(text []byte) bool {
	for _, mark := range []string{"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"} {
		text = bytes.TrimPrefix(text, []byte(mark))
	}
	return len(bytes.Trim(text, " \t\r\n\x00")) == 0
}
