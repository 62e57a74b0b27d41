package script

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/mca/mca/internal/openmpi/mpirun"
	"github.com/mca/mca/internal/settings/limit"
)

// MaxInForce is the most variables that one launch is given. It bounds the cost of a launch,
// and is several times what any real job has.
const MaxInForce = 128

var errLaunches = errors.New("more than the limit of 10,000 launches")

// A variable is what is known of one at some line.
type variable struct {
	value    string
	elements []string // of an array
	exported bool
	// from is the assignment that gave the value, if the name is a wanted one.
	from *Assignment
}

// A state is the variables at the line that a reader has come to, and what it has found so far.
type state struct {
	Script
	wanted func(string) bool
	err    error // the first limit that was passed

	scope
	// volatile holds the variables that a function sets, which can change at any later command.
	volatile map[string]bool
	// exported and expanded hold the wanted names with which the script does so at any line.
	exported, expanded      map[string]bool
	launched                bool
	settings, expandedBytes int
	// otherMPI says that the last module of an MPI that was loaded is not Open MPI's.
	otherMPI bool
}

// A scope is the variables of one process.
type scope struct {
	variables map[string]variable
	inForce   map[string]bool // the wanted ones among them
	// changes holds, for each enclosing block that is isolated, the variables as they were before it.
	changes []map[string]variable

	// uncertain counts the enclosing blocks that a run may leave out.
	uncertain int

	exportAll, partial, inOtherFolder bool
}

func newScope() scope { return scope{variables: map[string]variable{}, inForce: map[string]bool{}} }

func newState(wanted func(string) bool) *state {
	return &state{
		Script: Script{Outputs: map[string]bool{}}, wanted: wanted, scope: newScope(),
		volatile: map[string]bool{}, exported: map[string]bool{}, expanded: map[string]bool{},
	}
}

func (s *state) lookUp(name string) variable {
	if v, known := s.variables[name]; known {
		return v
	}
	return variable{value: mpirun.Unknown}
}

func (s *state) store(name string, v variable) {
	if n := len(s.changes); n > 0 {
		if _, saved := s.changes[n-1][name]; !saved {
			s.changes[n-1][name] = s.lookUp(name)
		}
	}
	s.put(name, v)
}

func (s *state) put(name string, v variable) {
	s.variables[name] = v
	switch {
	case v.from == nil || !v.exported:
		delete(s.inForce, name)
	case len(s.inForce) < MaxInForce || s.inForce[name]:
		s.inForce[name] = true
	default:
		s.partial = true
	}
}

func (s *state) assign(name string, value Word) {
	value = hidePlaceholders(value)
	v := variable{value: value.Text, exported: s.lookUp(name).exported}
	if s.wanted(name) {
		v.from = &Assignment{Name: name, Value: value}
		s.Assignments = append(s.Assignments, v.from)
		s.countSetting(value.Text)
	}
	s.store(name, v)
	if s.exportAll {
		s.export(name)
	}
}

func (s *state) countSetting(text string) {
	s.settings++
	switch {
	case s.settings > limit.Settings:
		s.err = limit.ErrSettings
	case len(text) > limit.ValueBytes:
		s.err = limit.ErrValue
	}
}

func (s *state) export(name string) {
	v := s.lookUp(name)
	v.exported, s.exported[name] = true, true
	s.store(name, v)
}

func (s *state) unset(name string) {
	if mpirun.Known(name) {
		s.store(name, variable{value: mpirun.Unknown})
		return
	}
	// It may be any of them.
	for name := range s.inForce {
		s.forget(name)
	}
}

// forget makes a variable's value unknown.
func (s *state) forget(name string) { s.store(name, s.lookUp(name).withUnknownValue()) }

func (v variable) withUnknownValue() variable {
	v.value, v.elements = mpirun.Unknown, nil
	if v.from != nil {
		v.from = &Assignment{Name: v.from.Name, Value: Word{Text: mpirun.Unknown, Line: v.from.Value.Line}}
	}
	return v
}

// isolate reads a block and then puts the variables back. It returns those that the block changed, as it left them.
func (s *state) isolate(block func()) map[string]variable {
	s.changes = append(s.changes, map[string]variable{})
	block()
	last := len(s.changes) - 1
	changed := s.changes[last]
	s.changes = s.changes[:last]
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		after := s.variables[name]
		s.put(name, changed[name])
		changed[name] = after
	}
	return changed
}

// oneOf reads blocks of which at most one runs. Afterwards, what any of them changed is unknown.
func (s *state) oneOf(blocks ...func()) {
	var outcomes []map[string]variable
	s.uncertain++
	for _, block := range blocks {
		outcomes = append(outcomes, s.isolate(block))
	}
	s.uncertain--
	for _, changed := range outcomes {
		for _, name := range slices.Sorted(maps.Keys(changed)) {
			v, after := s.lookUp(name), changed[name]
			v.exported = v.exported || after.exported
			if after.from != nil {
				v.from = after.from
			}
			s.store(name, v.withUnknownValue())
		}
	}
}

func (s *state) addBranch(lines Lines) {
	// An inner branch comes after the outer one, and adds nothing to it.
	if n := len(s.Branches); n == 0 || s.Branches[n-1].Last < lines.Last {
		s.Branches = append(s.Branches, lines)
	}
}

// InBranch reports whether a line is among the Branches.
func (s *Script) InBranch(line int) bool {
	i, _ := slices.BinarySearchFunc(s.Branches, line, func(branch Lines, line int) int { return branch.Last - line })
	return i < len(s.Branches) && s.Branches[i].First <= line
}

func (s *state) launch(args []Word) {
	for i, arg := range args {
		args[i] = hidePlaceholders(arg)
	}
	s.Launches = append(s.Launches, s.snapshot(args))
	s.launched = true
	if len(s.Launches) > limit.Settings {
		s.err = errLaunches
	}
}

// endStage records what the file leaves to whatever runs after it.
func (s *state) endStage() {
	last := s.snapshot(nil)
	// What a launch has added to the variables is not known here.
	last.Last, last.Partial = true, last.Partial || s.launched
	s.Launches = append(s.Launches, last)
}

func (s *state) snapshot(args []Word) Launch {
	launch := Launch{Args: args, Writes: len(s.Writes), Partial: s.partial, InOtherFolder: s.inOtherFolder}
	for name := range s.inForce {
		v := s.variables[name]
		if s.volatile[name] {
			v = v.withUnknownValue()
		}
		launch.Environ = append(launch.Environ, v.from)
	}
	slices.SortFunc(launch.Environ, func(a, b *Assignment) int { return strings.Compare(a.Name, b.Name) })
	return launch
}

func (s *state) write(w Write) {
	if !strings.HasSuffix(w.Path, ".conf") {
		return
	}
	for i, line := range w.Lines {
		w.Lines[i] = hidePlaceholders(line)
	}
	w.Uncertain = s.uncertain > 0
	s.Writes = append(s.Writes, w)
}

func (s *state) finish() (*Script, error) {
	s.endStage()
	for _, a := range s.Assignments {
		a.Exported, a.Expanded = s.exported[a.Name], s.expanded[a.Name]
	}
	return &s.Script, s.err
}
