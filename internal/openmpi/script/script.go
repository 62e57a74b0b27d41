// Package script finds the variables, the launches and the written files in a shell script, a
// Dockerfile or a modulefile. It runs nothing, and knows nothing of Open MPI's parameters.
package script

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mca/mca/internal/openmpi/mpirun"
)

// Language is a kind of file that [Read] understands.
type Language string

// The languages.
const (
	Shell      Language = "shell script"
	Zsh        Language = "zsh script"
	CShell     Language = "C shell script"
	Dockerfile Language = "Dockerfile"
	Lua        Language = "Lua modulefile"
	Tcl        Language = "Tcl modulefile"
	// Other is a script for some other interpreter, which Read refuses.
	Other Language = "script"
)

// A Word is a text with the line on which it is used.
type Word = mpirun.Word

// Script is what a file does, as far as its text shows.
type Script struct {
	// Assignments holds those to the variables that were asked for, in the order of the text.
	Assignments []*Assignment
	// Launches holds the commands that start a job, and then the end of the file or of an image's stage.
	Launches []Launch
	// Writes holds the texts that go to a file whose name ends in .conf.
	Writes []Write
	// Outputs holds the last part of the name of each file that the script writes to.
	Outputs map[string]bool
	// MakesFolders says that the script runs mkdir.
	MakesFolders bool
	// Branches holds the lines that only some runs reach, such as those inside an if or a function.
	Branches []Lines
}

// Lines is a range of lines that includes both ends.
type Lines struct{ First, Last int }

// Assignment is one value of a variable.
type Assignment struct {
	Name  string
	Value Word
	// Exported says that a command can get the variable, at this line or at another.
	Exported bool
	// Expanded says that the script itself uses the variable.
	Expanded bool
}

// Launch is a point at which a job gets its settings.
type Launch struct {
	// Args follows the name of mpirun. It is empty for a launcher that takes none of mpirun's flags.
	Args []Word
	// Environ holds the exported ones among the Assignments that are in force.
	Environ []*Assignment
	// Writes counts the script's Writes that come before the launch.
	Writes int
	// Partial says that more settings may be in force than the text shows.
	Partial bool
	// InOtherFolder says that the working folder is no longer the one in which the script began.
	InOtherFolder bool
	// Last marks the end of a file or a stage, after which the Writes are no longer in force.
	Last bool
}

// Write is a text that goes to a file.
type Write struct {
	Path   string
	Lines  []Word
	Append bool
	// Uncertain says that a run may leave it out.
	Uncertain bool
}

// SyntaxError says where a file cannot be parsed.
type SyntaxError struct {
	Line    int
	Message string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Read follows a file's text from top to bottom. It records the assignments to the names that
// wanted accepts. The error is a [*SyntaxError], or one of package limit.
func Read(language Language, text string, wanted func(name string) bool) (*Script, error) {
	// NUL stands for unknown text, and shells drop it too.
	text = strings.NewReplacer("\r\n", "\n", mpirun.Unknown, "").Replace(text)
	s := newState(wanted)
	var err error
	switch language {
	case Shell, Zsh:
		err = (&shell{state: s, language: language}).read(text)
	case Dockerfile:
		err = readDockerfile(s, text)
	case Lua:
		readLua(s, text)
	case Tcl:
		readTcl(s, text)
	case CShell:
		readCShell(s, text)
	default:
		err = &SyntaxError{1, "its interpreter is no shell"}
	}
	if err != nil {
		return nil, err
	}
	return s.finish()
}

var languageByExtension = map[string]Language{
	"sh": Shell, "bash": Shell, "ksh": Shell, "sbatch": Shell, "slurm": Shell, "sl": Shell, "pbs": Shell, "lsf": Shell,
	"bsub": Shell, "qsub": Shell, "sge": Shell, "job": Shell, "bashrc": Shell, "bash_profile": Shell, "profile": Shell,
	"zsh": Zsh, "zshrc": Zsh, "zshenv": Zsh, "csh": CShell, "tcsh": CShell, "cshrc": CShell, "tcshrc": CShell,
	"dockerfile": Dockerfile, "containerfile": Dockerfile, "lua": Lua, "tcl": Tcl, "modulefile": Tcl,
}

var firstLines = sync.OnceValue(func() map[Language]*regexp.Regexp {
	return map[Language]*regexp.Regexp{
		Shell:      regexp.MustCompile(`^(#!.*\b(ba|da|k|mk|a)?sh\b|#(SBATCH|PBS|BSUB|FLUX:|\$) )`),
		Zsh:        regexp.MustCompile(`^#!.*\bzsh\b`),
		CShell:     regexp.MustCompile(`^#!.*\bt?csh\b`),
		Dockerfile: regexp.MustCompile(`^((FROM|ARG) +[^= ]|# *syntax *= *\S*dockerfile)`),
		Lua:        regexp.MustCompile(`^--.*-\*- *lua`),
		Tcl:        regexp.MustCompile(`^(#%Module|#!.*\btclsh)`),
	}
})

// typicalLines match what no file of parameters has.
var typicalLines = sync.OnceValue(func() map[Language]*regexp.Regexp {
	return map[Language]*regexp.Regexp{
		Shell:      regexp.MustCompile(`(?m)^[ \t]*(#SBATCH|#PBS|mpirun|mpiexec|srun|module load) `),
		Dockerfile: regexp.MustCompile(`(?m)^FROM +[^= ]`),
		Lua:        regexp.MustCompile(`(?m)^(setenv|prepend_path|whatis)\(`),
	}
})

// LanguageOf tells a file's language by its first line, its name or else a typical line. It returns "" for any other file.
func LanguageOf(path, text string) Language {
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	for _, language := range []Language{Zsh, CShell, Tcl, Shell, Dockerfile, Lua} {
		if firstLines()[language].MatchString(first) {
			return language
		}
	}
	name := strings.TrimRight(strings.ToLower(filepath.Base(path)), "~")
	// A template or a copy has a further extension, as job.sh.in does.
	for _, extension := range slices.Backward(strings.Split(name, ".")[1:]) {
		if language := languageByExtension[extension]; language != "" {
			return language
		}
	}
	switch {
	case strings.HasPrefix(name, "dockerfile"), strings.HasPrefix(name, "containerfile"):
		return Dockerfile
	case strings.HasPrefix(name, "modulefile"):
		return Tcl
	case strings.HasPrefix(first, "#!"):
		return Other
	}
	for _, language := range []Language{Dockerfile, Shell, Lua} {
		if typicalLines()[language].MatchString(text) {
			return language
		}
	}
	return ""
}
