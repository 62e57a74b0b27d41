// Package launches judges each launch of a script with the settings that are in force at its line.
package launches

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/lint"
	"github.com/mca/mca/internal/openmpi/mpirun"
	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/openmpi/rank"
	"github.com/mca/mca/internal/openmpi/script"
	"github.com/mca/mca/internal/openmpi/source"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/scalar"
	settings "github.com/mca/mca/internal/settings/source"
)

// Findings is what is wrong in one script.
type Findings struct {
	// Problems holds the errors and then the warnings, each in the order of their places.
	Problems []config.Problem
	// Checked counts the settings, and Unknown those that name no parameter.
	Checked, Unknown int
}

// A checker collects the findings of one script.
type checker struct {
	Findings
	catalog *params.Catalog
	opts    source.Options
	name    string
	script  *script.Script
	disk    source.Disk

	variables map[*script.Assignment]*source.Entry
	files     writtenFiles
	judged    map[*source.Entry]bool
	launcher  map[string]string // for [source.Set.LauncherInScript]
}

// Check judges a file, and returns false if it is no script, Dockerfile or modulefile.
func Check(ctx context.Context, c *params.Catalog, input settings.Input, opts source.Options) (Findings, bool) {
	data, err := scalar.Decode(input.Content.Data)
	if err != nil || input.Content.Err != nil || slices.Contains([]string{".conf", ".toml", ".yaml", ".yml", ".json"}, input.Format) {
		return Findings{}, false
	}
	text := string(data)
	language := script.LanguageOf(input.Name, text)
	if language == "" {
		return Findings{}, false
	}
	k := &checker{
		catalog: c, opts: source.Options{Allow: opts.Allow}, name: input.Name,
		variables: map[*script.Assignment]*source.Entry{}, judged: map[*source.Entry]bool{}, launcher: map[string]string{},
	}
	if k.script, err = script.Read(language, text, k.wants); err != nil {
		return Findings{Problems: []config.Problem{k.unreadable(language, err)}}, true
	}
	// An image has files of its own.
	if language != script.Dockerfile {
		k.disk = source.NewDisk(ctx, opts.OnThisMachine, input.Name)
		k.disk.Made, k.disk.MakesFolders = k.script.Outputs, k.script.MakesFolders
	}
	k.judgeAll(language)
	k.tidy(source.SilenceIn(input.Name, text, true))
	return k.Findings, true
}

func (k *checker) at(line int) config.Origin {
	return config.Origin{Kind: config.KindFile, Name: k.name, Line: line}
}

func (k *checker) wants(variable string) bool {
	prefix, _ := params.CutLauncherPrefix(variable)
	return prefix != "" || len(variable) > len(source.Prefix) && strings.HasPrefix(variable, source.Prefix) || source.Misnamed(k.catalog, variable) != ""
}

// unreadable only warns of a syntax error, since the file may be a template, or be for a shell that accepts it.
func (k *checker) unreadable(language script.Language, err error) config.Problem {
	if bad, ok := errors.AsType[*script.SyntaxError](err); ok {
		return problem.New(config.SeverityWarning, "", k.at(bad.Line), "this "+string(language)+" is not checked, since it cannot be parsed: "+printable.Excerpt(bad.Message))
	}
	return problem.New(config.SeverityError, "", k.at(0), err.Error())
}

func (k *checker) judgeAll(language script.Language) {
	for _, a := range k.script.Assignments {
		if prefix, _ := params.CutLauncherPrefix(a.Name); prefix != "" && a.Exported {
			k.launcher[a.Name] = a.Value.Text
		}
	}
	launched := false
	for _, launch := range k.script.Launches {
		k.followWrites(launch.Writes)
		// What a script leaves behind its last launch reaches no job, but what an image keeps does.
		if !launch.Last || !launched || language == script.Dockerfile {
			k.judgeLaunch(launch)
		}
		launched = !launch.Last
		if launch.Last {
			k.endWrites()
		}
	}
	for _, a := range k.script.Assignments {
		k.judgeAssignment(a)
	}
}

// entryOf returns the entry for an assignment, or nil if nothing reads a variable of its name.
func (k *checker) entryOf(a *script.Assignment) *source.Entry {
	e, made := k.variables[a]
	if !made {
		e = source.NewVariable(k.catalog, a.Name, a.Value.Text, k.at(a.Value.Line))
		k.variables[a] = e
	}
	return e
}

func (k *checker) newSet() *source.Set {
	return &source.Set{Options: k.opts, Variables: source.Variables{}, Script: k.name, LauncherInScript: k.launcher, Disk: k.disk}
}

func (k *checker) judgeLaunch(launch script.Launch) {
	set := k.newSet()
	set.Partial = launch.Partial
	if launch.InOtherFolder {
		set.Disk.Folders = nil
	}
	for _, a := range launch.Environ {
		switch e := k.entryOf(a); {
		case e == nil:
		case a.Value.Known():
			set.Add(e)
		default:
			set.Doubt(e)
		}
	}
	apart := set.AddCommand(k.catalog, mpirun.Parse(launch.Args))
	k.files.addTo(set)
	set.AddTuneFiles(k.catalog)
	// These may be the files that hold what the launch seems to lack.
	for _, list := range []string{params.ParamFiles, params.OldParamFiles, params.TuneFiles} {
		set.Partial = set.Partial || set.Variables.Early(list) != nil || set.Doubtful[list]
	}
	// A value that only a run would show may outrank these.
	mayLose := func(e *source.Entry) bool { return set.Doubtful[e.Identity()] && e.Rank != source.RankFlags }
	set.Entries, set.Launcher = slices.DeleteFunc(set.Entries, mayLose), slices.DeleteFunc(set.Launcher, mayLose)
	k.judge(set)
	for _, e := range apart {
		k.judgeAlone(e)
	}
}

func (k *checker) judge(set *source.Set) {
	ranked := rank.Resolve(k.catalog, set)
	k.Problems = append(k.Problems, lint.CheckAgain(ranked, k.judged)...)
	for _, e := range slices.Concat(set.Entries, set.Launcher) {
		k.count(ranked, e)
	}
}

func (k *checker) count(ranked *rank.Result, e *source.Entry) {
	if k.judged[e] {
		return
	}
	k.judged[e] = true
	k.Checked++
	if lint.Unknown(ranked, e) {
		k.Unknown++
	}
}

// judgeAlone judges a setting of which it is not known what else is in force with it.
func (k *checker) judgeAlone(e *source.Entry) {
	set := k.newSet()
	set.Partial, set.Disk.Folders = true, nil
	if mpirun.Known(e.Raw) {
		set.Add(e)
		k.judge(set)
		return
	}
	e.Raw, e.Intended = "VALUE", "VALUE" // for the advice
	ranked := rank.Resolve(k.catalog, set)
	k.Problems = append(k.Problems, lint.CheckName(ranked, e)...)
	k.count(ranked, e)
}

// judgeAssignment reports a variable that reaches no job, and judges one that no launch has had.
func (k *checker) judgeAssignment(a *script.Assignment) {
	warn := func(message string) {
		k.Problems = append(k.Problems, problem.New(config.SeverityWarning, a.Name, k.at(a.Value.Line), message))
	}
	switch e := k.entryOf(a); {
	case a.Expanded && (e == nil || !a.Exported): // the script has its own use for it
	case e == nil:
		if a.Exported {
			warn(source.Misnamed(k.catalog, a.Name))
		}
	case !a.Exported:
		warn(printable.Cut(a.Name) + " is set but never exported, so no job gets it; write export before it")
		k.Checked++
	case !k.judged[e]:
		before := len(k.Problems)
		k.judgeAlone(e)
		for i := before; i < len(k.Problems); i++ {
			k.Problems[i] = atMostWarning(k.Problems[i], "if a job gets this value")
		}
	}
}

// tidy drops the findings that are silenced or repeated, and sorts the rest.
func (k *checker) tidy(silence source.Silence) {
	seen := map[config.Problem]bool{}
	var kept []config.Problem
	for _, p := range k.Problems {
		if seen[p] || silence.Covers(p.Source) {
			continue
		}
		seen[p] = true
		// A branch may be the one for another version or another cluster.
		if p.Source.Name == k.name && k.script.InBranch(p.Source.Line) {
			p = atMostWarning(p, "if this line runs here")
		}
		kept = append(kept, p)
	}
	problem.Sort(kept)
	k.Problems = kept
}

func atMostWarning(p config.Problem, condition string) config.Problem {
	if p.Severity == config.SeverityError {
		p.Severity, p.Message = config.SeverityWarning, p.Message+" ("+condition+")"
	}
	return p
}
