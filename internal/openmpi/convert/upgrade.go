package convert

import (
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/lint"
	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/openmpi/rank"
	"github.com/mca/mca/internal/openmpi/source"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/scalar"
)

// Upgraded is a file of version 4 as version 5 needs it.
type Upgraded struct {
	// Library replaces the file, and PRRTE holds the lines that move to the launcher's own.
	Library, PRRTE string
	// Notes says what became of each line that changed, and what is still wrong in the others.
	Notes []config.Problem
}

// Upgrade rewrites a file, with its comments. ranked must have data as its only source, and the catalog of version 5.
func Upgrade(file config.Origin, data []byte, ranked *rank.Result) Upgraded {
	u := &upgrade{conversion: newConversion(ranked), inPRRTE: map[string]string{}}
	text, _ := scalar.Decode(data) // package source has done so once
	for line := range strings.Lines(string(text)) {
		file.Line++
		u.addLine(file, strings.TrimRight(line, "\r\n"))
	}
	if mapping := mappingForBinding(ranked); mapping != "" {
		u.addToPRRTE([]string{"# Version 5 binds a process only within the object that it was mapped to."},
			launcherSuccessor(ranked, params.MappingPolicy, ""))
	}
	return Upgraded{Library: u.text.String(), PRRTE: u.prrte.String(), Notes: u.warnings}
}

// An upgrade is a conversion whose text is the library's file.
type upgrade struct {
	*conversion
	prrte   strings.Builder
	inPRRTE map[string]string // the values written so far
	// heading holds the comments right above the line, which go where the line goes.
	heading []string
}

func (u *upgrade) addLine(at config.Origin, line string) {
	entries := slices.DeleteFunc(slices.Clone(u.takeEntries(at.Line)), func(e *source.Entry) bool { return e.Dropped })
	problems := source.TakeWhile(&u.problems, func(p config.Problem) bool { return p.Source.Line <= at.Line })
	heading := u.heading
	u.heading = nil
	if strings.HasPrefix(strings.TrimSpace(line), "#") {
		u.heading = append(heading, line)
	}
	if !slices.ContainsFunc(entries, u.changes) {
		u.warnings = append(u.warnings, asWarnings(problems)...)
		u.line(line)
		return
	}
	// The end of a block comment must stay in force, and ahead of the new lines.
	if end := strings.LastIndex(line, "*/"); end >= 0 && strings.Contains(line[end:], entries[0].Key) {
		u.line(line[:end+len("*/")])
		line = line[end+len("*/"):]
	}
	u.line(comment(line))
	for _, e := range entries {
		u.replace(e, heading)
	}
}

func (u *upgrade) changes(e *source.Entry) bool {
	s := u.successor(e)
	return s.name != e.Key || s.value != e.Intended || s.forPRRTE
}

func (u *upgrade) successor(e *source.Entry) successor {
	// Otherwise this line would take effect when the later one is left out.
	if last := u.ranked.LastInSource(e); last != nil && last != e && u.changes(last) {
		return successor{reason: "a later line sets it"}
	}
	return successorOf(u.ranked, e)
}

func (u *upgrade) replace(e *source.Entry, heading []string) {
	s := u.successor(e)
	if !u.changes(e) {
		u.line(s.String())
		return
	}
	if refusal := u.refusal(e, s); refusal != "" {
		s = successor{reason: refusal}
	}
	outcome := "becomes " + printable.Excerpt(s.String())
	switch {
	case s.name == "":
		outcome = "has no successor"
	case s.forPRRTE:
		outcome = "moves to PRRTE's file as " + printable.Excerpt(s.String())
	}
	if s.reason != "" {
		outcome += " (" + s.reason + ")"
	}
	note := problem.New(config.SeverityWarning, e.Key, e.Origin, printable.Cut(e.Key)+" "+outcome)
	u.warnings = append(u.warnings, note)
	if s.name != "" && !s.forPRRTE {
		u.line(s.String())
		return
	}
	u.line("# " + note.Message)
	if s.forPRRTE {
		u.addToPRRTE(heading, s)
	}
}

// refusal returns why version 5 would misread a successor or stop at it, or "".
func (u *upgrade) refusal(e *source.Entry, s successor) string {
	if s.name == "" {
		return ""
	}
	prefix := source.Prefix
	if s.forPRRTE {
		prefix = params.PRRTEPrefix
	}
	alone := &source.Set{Options: u.ranked.Sources.Options, Variables: source.Variables{}, Partial: true}
	entry := source.NewVariable(u.ranked.Catalog, prefix+s.name, s.value, e.Origin)
	entry.Syntax = source.Line
	alone.Add(entry)
	// A value that version 4 misreads in the same way keeps its effect.
	d := lint.Diagnose(u.ranked, entry)
	if !s.forPRRTE && !d.Unusable {
		return ""
	}
	for _, p := range lint.Check(rank.Resolve(u.ranked.Catalog, alone)) {
		if p.Severity == config.SeverityError {
			return p.Message
		}
	}
	return ""
}

func (u *upgrade) addToPRRTE(heading []string, s successor) {
	if value, written := u.inPRRTE[s.name]; written && value == s.value {
		return
	}
	u.inPRRTE[s.name] = s.value
	for _, line := range append(heading, s.String()) {
		u.prrte.WriteString(line + "\n")
	}
}

func asWarnings(problems []config.Problem) (warnings []config.Problem) {
	for _, p := range problems {
		p.Severity = config.SeverityWarning
		warnings = append(warnings, p)
	}
	return warnings
}
