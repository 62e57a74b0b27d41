package source

import (
	"path/filepath"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/mpirun"
	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/limit"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/watch"
)

// This file reads the settings on mpirun's command line, and in the tune files that it names.

// RankTune is below the rank of every other file.
const RankTune = 1 << 20

// PlaceOf returns where a word of the Command stands.
func (s *Set) PlaceOf(word mpirun.Word) config.Origin {
	if s.Script == "" {
		return config.Origin{Kind: config.KindFlag, Name: "mpirun " + printable.Cut(word.Text)}
	}
	return config.Origin{Kind: config.KindFile, Name: s.Script, Line: word.Line}
}

// Doubt notes that only a run would show the value of e's parameter.
func (s *Set) Doubt(e *Entry) {
	if s.Doubtful == nil {
		s.Doubtful = map[string]bool{}
	}
	s.Doubtful[e.Identity()] = true
}

// AddCommand adds the flags of mpirun that set parameters. It returns those that it cannot rank among
// the others: the flags with an unknown value, those of further programs, and the variables of -x.
func (s *Set) AddCommand(c *params.Catalog, command mpirun.Line) (apart []*Entry) {
	s.Command, s.Partial = command, s.Partial || command.Partial
	for _, o := range command.Options {
		switch e := s.entryOf(c, o); {
		case e == nil:
		case o.Program > 0 || o.Name == "x" || !mpirun.Known(e.Raw):
			s.Doubt(e)
			apart = append(apart, e)
		default:
			s.Add(e)
		}
	}
	return apart
}

func (s *Set) entryOf(c *params.Catalog, o mpirun.Option) *Entry {
	if !o.Complete() || len(o.Args) == 0 || !o.In(min(c.Major, 5)) {
		return nil
	}
	key, at := o.Args[0].Text, s.PlaceOf(o.Args[0])
	if s.Script == "" {
		at = s.PlaceOf(mpirun.Word{Text: o.Written.Text + " " + key})
	}
	if variable, value, assigns := strings.Cut(key, "="); o.Name == "x" && assigns && mpirun.Known(variable) {
		return NewVariable(c, variable, value, at)
	}
	if !o.SetsParameter() || !mpirun.Known(key) || strings.Contains(key, "=") {
		return nil
	}
	prefix := map[string]string{"prtemca": params.PRRTEPrefix, "pmixmca": params.PMIxPrefix}[o.Name]
	if prefix == "" {
		return NewFlag(c, key, o.Value(), at)
	}
	e := NewVariable(c, prefix+key, o.Value(), at)
	e.Syntax, e.Rank = Flag, RankFlags
	return e
}

// AddTuneFiles adds the files of the Command's --tune. One that is not found may set anything.
func (s *Set) AddTuneFiles(c *params.Catalog) {
	for _, o := range s.Command.Find("tune") {
		for _, path := range params.SplitList(o.Value()) {
			file, found := s.Disk.Read(path)
			switch {
			case !found && s.Disk.Lacks(path):
				s.Problems = append(s.Problems, problem.New(config.SeverityWarning, "--tune", s.PlaceOf(o.Written),
					"this machine has no tune file "+printable.Quote(path)))
			case !found:
				s.Partial = true
			default:
				if file.tune == nil {
					file.tune = parseTuneFile(c, file)
				}
				s.Include(file.tune)
			}
		}
	}
}

// Include adds the settings and the problems of a file.
func (s *Set) Include(file *Set) {
	s.Entries, s.Launcher = append(s.Entries, file.Entries...), append(s.Launcher, file.Launcher...)
	s.Problems = append(s.Problems, file.Problems...)
	s.Silenced = append(s.Silenced, file.Silenced...)
}

var tuneFaults = map[mpirun.TuneFault]string{
	mpirun.TuneRefused:   "mpirun refuses this line of a tune file; write name=value without blanks, or --mca name value",
	mpirun.TuneSkipped:   "mpirun ignores what follows a blank at the start of a line of a tune file, or two blanks in a row; remove them",
	mpirun.TuneTruncated: "mpirun drops the last character of a tune file, since it has no line end; add one",
}

// parseTuneFile reads a file of --tune. Version 4 has the syntax of its other files for it.
func parseTuneFile(c *params.Catalog, file *File) *Set {
	at := config.Origin{Kind: config.KindFile, Name: file.Path}
	if c.Major >= 5 {
		return parseTuneFileOf5(c, at, file.Text)
	}
	set, _ := Parse(c, at, ".conf", watch.Content{Data: []byte(file.Text)}, nil)
	for _, e := range set.Entries {
		e.Rank = RankTune
	}
	return set
}

func parseTuneFileOf5(c *params.Catalog, at config.Origin, text string) *Set {
	set, seen := &Set{}, map[string]*Entry{}
	set.Silenced = []Silence{SilenceIn(at.Name, text, true)}
	for line := range mpirun.ParseTune(text) {
		at.Line = line.Number
		if len(set.Entries)+len(set.Problems) > limit.Settings {
			return &Set{Problems: []config.Problem{problem.New(config.SeverityError, "", at, limit.ErrSettings.Error())}}
		}
		if line.Fault != mpirun.TuneSound {
			set.Problems = append(set.Problems, problem.New(config.SeverityError, filepath.Base(at.Name), at, tuneFaults[line.Fault]))
		}
		for _, setting := range line.Settings {
			e := newEntry(c, setting.Name, setting.Value, at, Tune)
			e.Rank = RankTune
			if earlier := seen[e.Key]; earlier == nil {
				seen[e.Key] = e
				set.Add(e)
			} else if earlier.Raw != e.Raw {
				set.Problems = append(set.Problems, e.Problem(config.SeverityError, "mpirun refuses a second value, after that of "+earlier.Origin.String()))
			}
		}
	}
	return set
}

// readCommand adds the flags of [Options.Command], if that is a command line of mpirun.
func (r reader) readCommand() {
	command := r.Options.Command
	if len(command) == 0 || !mpirun.IsLauncher(filepath.Base(command[0])) {
		return
	}
	var words []mpirun.Word
	for _, text := range command[1:] {
		words = append(words, mpirun.Word{Text: text})
	}
	r.AddCommand(r.catalog, mpirun.Parse(words))
}
