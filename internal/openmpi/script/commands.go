package script

import (
	"math"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/mca/mca/internal/openmpi/mpirun"
)

// This file says what single commands do.

var (
	// wrappers run another command, with the same variables.
	wrappers = strings.Fields(`time exec command nohup nice timeout stdbuf numactl taskset setsid salloc mca`)
	// otherLaunchers start a job without taking the flags of mpirun.
	otherLaunchers = strings.Fields(`srun jsrun aprun flux ibrun horovodrun`)
	// sourcing commands can set any variable. What a module sets is the site's, as its files are.
	sourcing = strings.Fields(`source . eval`)
)

func (sh *shell) call(c *syntax.CallExpr) {
	if len(c.Args) == 0 {
		for _, a := range c.Assigns {
			sh.assignment(a)
		}
		return
	}
	for _, word := range c.Args {
		sh.substitutions(word)
	}
	args := sh.fields(c.Args...)
	if len(args) > 0 && args[0].Text == "exit" && len(sh.changes) == 0 {
		sh.addBranch(Lines{sh.line(c.End()) + 1, math.MaxInt32})
	}
	if len(args) == 0 || sh.builtin(args[0].Text, args[1:]) {
		return
	}
	sh.changeFiles(args)
	sh.isolate(func() {
		for _, a := range c.Assigns {
			if a.Name != nil {
				sh.assignment(a)
				sh.export(a.Name.Value)
			}
		}
		sh.run(args)
	})
}

// builtin follows a command that changes the shell itself, and reports whether name is one.
func (sh *shell) builtin(name string, args []Word) bool {
	switch {
	case slices.Contains(sourcing, name):
		sh.partial = true
	case name == "cd" || name == "pushd":
		sh.inOtherFolder = true
	case name == "mkdir":
		sh.MakesFolders = true
	case name == "module" || name == "ml":
		sh.module(args)
	case name == "unset":
		for _, arg := range args {
			sh.unset(arg.Text)
		}
	case name == "read" || name == "getopts" || name == "mapfile" || name == "printf" && len(args) > 0 && args[0].Text == "-v":
		for _, arg := range args {
			sh.forget(arg.Text)
		}
	case name == "set":
		sh.setOptions(args)
	default:
		return false
	}
	return true
}

func (sh *shell) setOptions(args []Word) {
	for i, arg := range args {
		option := arg.Text
		if option == "allexport" && i > 0 {
			option = strings.Replace(args[i-1].Text, "o", "a", 1)
		}
		if strings.Contains(option, "a") && (option[0] == '-' || option[0] == '+') {
			sh.exportAll = option[0] == '-'
		}
	}
}

// run looks for a launch in a command.
func (sh *shell) run(args []Word) {
	wrapped := false
	for i, arg := range args {
		name, value, assigns := strings.Cut(arg.Text, "=")
		switch program := path.Base(arg.Text); {
		case mpirun.IsLauncher(program) && sh.isOfOtherMPI(args[i:]):
			return
		case mpirun.IsLauncher(program):
			sh.launch(args[i+1:])
			return
		case slices.Contains(otherLaunchers, program):
			sh.launch(opaque(args[i+1:]))
			return
		case program == "env" && (i+1 == len(args) || !strings.HasPrefix(args[i+1].Text, "-")), slices.Contains(wrappers, program):
			wrapped = true
		case wrapped && assigns && syntax.ValidName(name):
			sh.assign(name, Word{Text: value, Line: arg.Line})
			sh.export(name)
		case !wrapped || program == "env":
			sh.runOther(args[i:])
			return
		}
	}
}

// runOther takes a command that a variable names for a launcher, if it is given --mca.
func (sh *shell) runOther(args []Word) {
	if !slices.ContainsFunc(args, isMCAFlag) {
		return
	}
	if args[0].Known() {
		sh.launched = true
		return
	}
	sh.launch(args)
}

func isMCAFlag(arg Word) bool { return arg.Text == "--mca" || arg.Text == "-mca" }

// opaque returns the arguments for mpirun that stand for those of another launcher: unknown ones, if
// these may carry settings.
func opaque(args []Word) []Word {
	for _, arg := range args {
		if strings.Contains(strings.ToLower(arg.Text), "mca") {
			return []Word{{Text: mpirun.Unknown, Line: arg.Line}}
		}
	}
	return nil
}

// redirect notes the file that a statement writes to.
func (sh *shell) redirect(statement *syntax.Stmt) {
	for _, r := range statement.Redirs {
		if (r.Op == syntax.RdrOut || r.Op == syntax.AppOut || r.Op == syntax.RdrClob) && (r.N == nil || r.N.Value == "1") {
			sh.output(statement, sh.text(r.Word), r.Op == syntax.AppOut)
		}
	}
	sh.tee(statement, statement)
}

// changeFiles notes the files that a command replaces, edits or removes, whose text is unknown from then on.
func (sh *shell) changeFiles(args []Word) {
	if len(args) > 1 && args[0].Text == "sudo" {
		args = args[1:]
	}
	var files []Word
	switch inPlace := func(arg Word) bool { return strings.HasPrefix(arg.Text, "-i") || arg.Text == "--in-place" }; args[0].Text {
	case "cp", "ln", "install":
		files = args[len(args)-1:]
	case "rm", "mv":
		files = args[1:]
	case "sed":
		if slices.ContainsFunc(args, inPlace) {
			files = args[1:]
		}
	}
	for _, file := range files {
		sh.Outputs[path.Base(file.Text)] = true
		sh.write(Write{Path: file.Text, Lines: []Word{{Text: mpirun.Unknown, Line: file.Line}}})
	}
}

// tee notes the files to which statement, if it runs tee, copies what from prints.
func (sh *shell) tee(from, statement *syntax.Stmt) {
	c, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok || from == statement && !slices.ContainsFunc(statement.Redirs, isInlineInput) {
		return
	}
	start := slices.IndexFunc(c.Args, func(word *syntax.Word) bool { return word.Lit() != "sudo" })
	if start < 0 || c.Args[start].Lit() != "tee" {
		return
	}
	args := sh.fields(c.Args[start+1:]...)
	appends := slices.ContainsFunc(args, func(arg Word) bool { return arg.Text == "-a" || arg.Text == "--append" })
	for _, arg := range args[:min(len(args), 4)] {
		sh.output(from, arg.Text, appends)
	}
}

func isInlineInput(r *syntax.Redirect) bool { return r.Hdoc != nil || r.Op == syntax.WordHdoc }

func (sh *shell) output(statement *syntax.Stmt, file string, appends bool) {
	sh.Outputs[path.Base(file)] = true
	if strings.HasSuffix(file, ".conf") {
		sh.write(Write{Path: file, Lines: sh.printed(statement), Append: appends})
	}
}

// printed returns the lines that a statement prints.
func (sh *shell) printed(statement *syntax.Stmt) (lines []Word) {
	unknown := []Word{{Text: mpirun.Unknown, Line: sh.line(statement.Pos())}}
	switch c := statement.Cmd.(type) {
	case *syntax.Block:
		for _, inner := range c.Stmts {
			if len(inner.Redirs) == 0 {
				lines = append(lines, sh.printed(inner)...)
			}
		}
		return lines
	case *syntax.CallExpr:
		args := sh.fields(c.Args...)
		if len(args) > 1 && args[0].Text == "sudo" {
			args = args[1:]
		}
		input := slices.IndexFunc(statement.Redirs, isInlineInput)
		switch {
		case len(args) == 0:
		case args[0].Text == "echo":
			return sh.echo(args[1:])
		case args[0].Text == "printf" && len(args) > 1:
			return printf(args[1], args[2:])
		case input >= 0 && (args[0].Text == "tee" || args[0].Text == "cat" && len(args) == 1):
			return sh.inlineInput(statement.Redirs[input])
		}
	}
	return unknown
}

func (sh *shell) echo(args []Word) []Word {
	// The sh that runs a Dockerfile's commands is mostly dash, whose echo reads escapes unasked.
	escapes := sh.language == Dockerfile
	if len(args) > 0 && args[0].Text == "-e" {
		escapes, args = true, args[1:]
	}
	if len(args) == 0 {
		return nil
	}
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = arg.Text
	}
	text := strings.Join(texts, " ")
	// A line without its end goes on in the next write, and shells differ on a backslash.
	if slices.Contains([]string{"-n", "-ne", "-en"}, texts[0]) || !escapes && strings.Contains(text, `\`) {
		text = mpirun.Unknown
	}
	return unescapeLines(splitLines(text, args[0].Line))
}

func printf(format Word, args []Word) (lines []Word) {
	if format.Text == `%s\n` {
		for _, arg := range args {
			lines = append(lines, splitLines(arg.Text, arg.Line)...)
		}
		return lines
	}
	return unescapeLines(splitLines(strings.ReplaceAll(format.Text, "%", mpirun.Unknown), format.Line))
}

func (sh *shell) inlineInput(r *syntax.Redirect) []Word {
	if r.Op == syntax.WordHdoc {
		return splitLines(sh.text(r.Word), sh.line(r.Word.Pos()))
	}
	// Quotes or a backslash in the delimiter turn expansion off.
	text := r.Hdoc.Lit()
	if delimiter := r.Word.Lit(); delimiter != "" && !strings.Contains(delimiter, `\`) {
		text = sh.text(&syntax.Word{Parts: []syntax.WordPart{&syntax.DblQuoted{Parts: r.Hdoc.Parts}}})
	}
	return splitLines(text, sh.line(r.Hdoc.Pos()))
}

func splitLines(text string, first int) (lines []Word) {
	for line := range strings.Lines(text) {
		lines = append(lines, Word{Text: strings.TrimSuffix(line, "\n"), Line: first + len(lines)})
	}
	return lines
}

// unescapeLines keeps what an escape puts on a new line at the script's line.
func unescapeLines(written []Word) (lines []Word) {
	for _, word := range written {
		for line := range strings.Lines(unescape(word.Text)) {
			lines = append(lines, Word{Text: strings.TrimSuffix(line, "\n"), Line: word.Line})
		}
	}
	return lines
}
