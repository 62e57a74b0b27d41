package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/knadh/koanf/v2"

	"github.com/mca/mca/internal/settings/watch"
)

// A sourceState is what a source said when it was last read.
type sourceState struct {
	*layer
	at time.Time
	// blank says that the source answered with nothing, not even a comment.
	blank bool
	// emptyFiles holds the names of a folder's files that have no bytes.
	emptyFiles map[string]bool
	// versioned says that a folder is published as a whole, so a file that it lacks was removed on purpose.
	versioned bool
}

// readState reads the source as it is now.
func (src Source) readState(s *schema, read func(watch.Target) watch.Content) sourceState {
	switch {
	case src.target != nil:
		return src.fileState(s, read(*src.target))
	case src.provider != nil:
		return src.providerState(s)
	case src.once != nil:
		return sourceState{layer: src.once(s)}
	}
	return sourceState{layer: &layer{}}
}

// fileState parses the content of a file or folder.
func (src Source) fileState(s *schema, content watch.Content) sourceState {
	state := sourceState{at: content.ReadAt, versioned: content.Versioned}
	if errors.Is(content.Err, watch.ErrUntrusted) {
		// An error would let any user keep the program from starting.
		warning := newProblem(SeverityWarning, "", src.origin, "is not applied: "+content.Err.Error())
		status := FileStatus{Path: src.origin.Name, Kind: src.origin.Kind}
		state.layer = &layer{file: status, unread: content.Err, outage: []Problem{warning}}
		return state
	}
	state.layer = src.parse(s, content)
	state.blank = content.Err == nil && len(content.Files) == 0 && isBlank(content.Data)
	state.emptyFiles = map[string]bool{}
	for _, file := range content.Files {
		if len(file.Data) == 0 {
			state.emptyFiles[file.Name] = true
		}
	}
	return state
}

func (src Source) providerState(s *schema) sourceState {
	recorder := &recordingProvider{Provider: src.provider}
	src.provider = recorder
	l := src.ask(s)
	gaveNothing := l.unread == nil && len(l.entries) == 0 && !l.broken()
	return sourceState{layer: l, blank: gaveNothing && isBlank(recorder.data)}
}

// recordingProvider keeps a provider's bytes, which tell a comment from no answer.
type recordingProvider struct {
	koanf.Provider
	data []byte
}

func (p *recordingProvider) ReadBytes() (data []byte, err error) {
	p.data, err = p.Provider.ReadBytes()
	return p.data, err
}

// isBlank reports whether text has only what an editor or a shell writes for no text at all:
// white space and a byte order mark, in UTF-8 or UTF-16.
func isBlank(text []byte) bool {
	for _, mark := range []string{"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"} {
		text = bytes.TrimPrefix(text, []byte(mark))
	}
	return len(bytes.Trim(text, " \t\r\n\x00")) == 0
}

// missing reports whether the source is a file or folder that does not exist.
func (state sourceState) missing() bool { return errors.Is(state.unread, fs.ErrNotExist) }

// keepLastValues fills in, from the layer in effect, what a source has lost by accident.
func (src Source) keepLastValues(s *schema, state sourceState, applied *layer) sourceState {
	var cause string
	switch {
	case state.unread != nil && (applied.unread == nil || state.broken()):
		cause = fmt.Sprintf("cannot be read (%v)", state.unread)
	case state.blank && (len(applied.entries) > 0 || state.broken()):
		cause = "is empty"
	case state.folder && !state.broken():
		state.layer = keepLastFiles(s, state, applied)
		return state
	default:
		return state
	}
	message := cause + "; its last values stay in effect"
	if state.blank && state.file.Path != "" && !state.folder {
		message += " (to drop them, save it with only a comment)"
	}
	kept := *applied
	kept.file = state.file
	kept.outage = []Problem{newProblem(SeverityWarning, "", src.origin, message)}
	state.layer = &kept
	return state
}

// keepLastFiles returns a folder's layer with the last values of the files that are gone or have no bytes.
func keepLastFiles(s *schema, state sourceState, applied *layer) *layer {
	kept := *state.layer
	kept.entries, kept.outage = nil, nil
	warn := func(e entry, message string) {
		kept.outage = append(kept.outage, newProblem(SeverityWarning, e.name, e.origin, message))
	}
	var empty []entry
	for _, e := range state.entries {
		if state.emptyFiles[filepath.Base(e.origin.Name)] {
			empty = append(empty, e)
		} else {
			kept.entries = append(kept.entries, e)
		}
	}
	// By meaning and not by file, so that a file can be renamed to another spelling.
	set := s.settingsIn(&kept)
	keptFiles := map[string]bool{}
	for _, old := range applied.entries {
		meaning, known := s.meaningOf(old.name)
		emptied := state.emptyFiles[filepath.Base(old.origin.Name)]
		if !known || set[meaning] != nil || state.versioned && !emptied {
			continue
		}
		kept.entries = append(kept.entries, old)
		keptFiles[old.origin.Name] = true
		if !emptied {
			warn(old, "is gone; its last value stays in effect")
		} else if spell(old.raw) != "" {
			warn(old, "is empty; its last value stays in effect (to set an empty value, write a line break)")
		}
	}
	for _, e := range empty {
		if _, known := s.meaningOf(e.name); known && !keptFiles[e.origin.Name] {
			warn(e, "is empty, and is not applied (to set an empty value, write a line break)")
		}
	}
	return &kept
}
