// Package mpirun reads what Open MPI's launcher is given: its command line, its policies for placing
// processes, and the tune files of version 5.
package mpirun

import (
	"slices"
	"strings"
)

// Unknown stands in a text for a part that only a run would show. No argument or variable can hold it.
const Unknown = "\x00"

// Known reports whether a text has no [Unknown] part.
func Known(text string) bool { return !strings.Contains(text, Unknown) }

// Show returns a text for a message, with dots in place of each [Unknown] part.
func Show(text string) string { return strings.ReplaceAll(text, Unknown, "...") }

// A Word is one argument.
type Word struct {
	Text string
	Line int // in a script, or 0
}

// Known reports whether the word has no [Unknown] part.
func (w Word) Known() bool { return Known(w.Text) }

// IsLauncher reports whether a program is Open MPI's launcher, going by the last part of its path.
func IsLauncher(program string) bool {
	program = strings.TrimSuffix(strings.TrimSuffix(program, ".openmpi"), ".real")
	return slices.Contains([]string{"mpirun", "mpiexec", "oshrun", "shmemrun", "orterun"}, program)
}

// Line is a command line of mpirun.
type Line struct {
	Options []Option
	// Unrecognized is the first flag that no version has, if any. The line is not read past it.
	Unrecognized Word
	// Partial says that the line may hold more than its Options.
	Partial bool
}

// Option is one flag with its arguments.
type Option struct {
	// Name has no dashes, and is the same for all spellings of a flag.
	Name string
	// Written is the flag as the line has it.
	Written Word
	Args    []Word
	// Program counts the programs before the one that the flag is for, in a line such as a : b.
	Program int
}

// Value returns the option's last argument, or "".
func (o Option) Value() string {
	if len(o.Args) == 0 {
		return ""
	}
	return o.Args[len(o.Args)-1].Text
}

// String returns the flag and its arguments as the line has them.
func (o Option) String() string {
	text, args := o.Written.Text, o.Args
	if strings.Contains(text, "=") && len(args) > 0 {
		args = args[1:]
	}
	for _, arg := range args {
		text += " " + arg.Text
	}
	return text
}

// SetsParameter reports whether the flag is --mca or one of its like.
func (o Option) SetsParameter() bool { return strings.HasSuffix(o.Name, "mca") && o.Name != "amca" }

// Find returns the first program's options that have one of the names.
func (l Line) Find(names ...string) (found []Option) {
	for _, o := range l.Options {
		if o.Program == 0 && slices.Contains(names, o.Name) {
			found = append(found, o)
		}
	}
	return found
}

// Parse reads the words after the launcher's name, with the flags of both versions. A line with a flag
// of another implementation of MPI gives no options, since its mpirun is not Open MPI's.
func Parse(words []Word) Line {
	var line Line
	for program := 0; len(words) > 0; program++ {
		rest, foreign := line.parseFlags(words, program)
		if foreign {
			return Line{Partial: true}
		}
		// Version 4.1 also takes --mca from among the program's own arguments.
		line.Partial = line.Partial || slices.ContainsFunc(rest, func(w Word) bool { return w.Text == "--mca" || w.Text == "-mca" })
		next := slices.IndexFunc(rest, func(w Word) bool { return w.Text == ":" })
		if next < 0 || line.Unrecognized.Text != "" {
			break
		}
		words, line.Partial = rest[next+1:], true
	}
	line.Partial = line.Partial || len(line.Find("app")) > 0
	return line
}

// parseFlags reads the flags before one program, and returns the words after them.
func (l *Line) parseFlags(words []Word, program int) (rest []Word, foreign bool) {
	// After an unknown word, the program may have begun, and only flags that are hardly its own count.
	mayBeProgram := false
	for len(words) > 0 {
		word := words[0]
		written, attached, hasAttached := strings.Cut(word.Text, "=")
		if strings.HasPrefix(word.Text, Unknown) && !strings.Contains(word.Text, "/") || word.Text != "" && word.Text[0] == '-' && !Known(written) {
			words, mayBeProgram, l.Partial = words[1:], true, true
			continue
		}
		if !strings.HasPrefix(word.Text, "-") || word.Text == "--" {
			break
		}
		name, f, known := lookUp(strings.TrimLeft(written, "-"))
		switch {
		case !known && slices.Contains(foreignFlags, name):
			return nil, !mayBeProgram
		case !known && !mayBeProgram:
			l.Unrecognized, l.Partial = word, true
			return nil, false
		case !known:
			return nil, false
		}
		o := Option{Name: name, Written: word, Program: program}
		words = words[1:]
		if hasAttached {
			o.Args = []Word{{Text: attached, Line: word.Line}}
		}
		more := min(max(f.args-len(o.Args), 0), len(words))
		o.Args, words = append(o.Args, words[:more]...), words[more:]
		if !mayBeProgram || slices.Contains([]string{"mca", "map-by", "bind-to", "rank-by"}, name) {
			l.Options = append(l.Options, o)
		}
		// An unknown name may be several words, and then the rest is out of step.
		if f.args == 2 && (len(o.Args) < 2 || !o.Args[0].Known()) {
			l.Partial = true
			return nil, false
		}
	}
	return words, false
}
