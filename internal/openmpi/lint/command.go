package lint

import (
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/mpirun"
	"github.com/mca/mca/internal/openmpi/rank"
	"github.com/mca/mca/internal/printable"
	"github.com/mca/mca/internal/settings/problem"
)

// These rules judge the syntax of mpirun's command line.

func flagProblem(r *rank.Result, severity config.Severity, o mpirun.Option, message string) []config.Problem {
	shown := printable.Cut(mpirun.Show(o.String()))
	return []config.Problem{problem.New(severity, mpirun.Show(o.Written.Text), r.Sources.PlaceOf(o.Written), shown+": "+message)}
}

func flagError(r *rank.Result, o mpirun.Option, message string) []config.Problem {
	return flagProblem(r, config.SeverityError, o, message)
}

// misspelledFlag only warns, since a build can have flags that the tables lack.
func misspelledFlag(r *rank.Result) []config.Problem {
	word := r.Sources.Command.Unrecognized
	if near := mpirun.NearestFlag(word.Text); word.Text != "" && near != "" {
		return flagProblem(r, config.SeverityWarning, mpirun.Option{Written: word}, "mpirun has no such flag; did you mean "+near+"?")
	}
	return nil
}

// inOtherVersion holds what to write in place of a flag that only one version has.
var inOtherVersion = map[string]string{
	"prtemca": "--mca, with the parameter's name in version 4", "pmixmca": "a PMIX_MCA_ variable", "omca": "--mca", "gomca": "--gmca",
	"display": "--display-map, --display-allocation or --report-bindings", "output": "--tag-output or --output-filename",
	"bind-to-socket": "--bind-to package", "rf": "--rankfile",
}

func flagOfOtherVersion(r *rank.Result) (problems []config.Problem) {
	for _, o := range r.Sources.Command.Options {
		if o.In(min(r.Catalog.Major, 5)) {
			continue
		}
		message := "mpirun refuses it, since only version 5 has this flag"
		if r.Catalog.Major >= 5 {
			message = "mpirun refuses it, since version 5 removed this flag"
		}
		if instead := inOtherVersion[o.Name]; instead != "" {
			message += "; write " + instead
		}
		problems = append(problems, flagError(r, o, message)...)
	}
	return problems
}

// assignmentAfterMCA: --mca takes two words, so with name=value it swallows the next one.
func assignmentAfterMCA(r *rank.Result) (problems []config.Problem) {
	for _, o := range r.Sources.Command.Options {
		if !o.SetsParameter() || len(o.Args) == 0 {
			continue
		}
		if name, value, assigns := strings.Cut(o.Args[0].Text, "="); assigns && mpirun.Known(name) {
			o.Args = o.Args[:1]
			problems = append(problems, flagError(r, o, "mpirun takes all of this for the name, and the next word for the value; write --"+
				o.Name+" "+printable.Cut(name)+" "+printable.ShellWord(printable.Excerpt(mpirun.Show(value))))...)
		}
	}
	return problems
}

// attachedValue: version 4 takes a flag's value only as the next word.
func attachedValue(r *rank.Result) (problems []config.Problem) {
	for _, o := range r.Sources.Command.Options {
		if flag, _, attached := strings.Cut(o.Written.Text, "="); attached && o.In(4) {
			problems = append(problems, flagError(r, o, "mpirun refuses a value after =; put a blank after "+flag)...)
		}
	}
	return problems
}

// inexactPlacementFlag: the releases of PRRTE that renamed --map-by to --mapby, and its like, know the
// old spelling only letter for letter. Their parameter mapby tells them from the earlier ones.
func inexactPlacementFlag(r *rank.Result) (problems []config.Problem) {
	severity, who := config.SeverityWarning, "the mpirun of 5.0.11"
	if r.Catalog.Launcher("PRTE_MCA_").Names["mapby"] != nil {
		severity, who = config.SeverityError, "mpirun"
	}
	for _, o := range r.Sources.Command.Options {
		if slices.Contains(steps, mpirun.Placement(o.Name)) && strings.Contains(o.Written.Text, o.Name) && o.Written.Text != "--"+o.Name {
			right := "--" + o.Name
			// A wrong policy has its own finding, whose advice this must not contradict.
			if flagPolicyFault(o, r.Catalog.Major) == "" {
				right += " " + printable.Cut(mpirun.Show(o.Value()))
			}
			problems = append(problems, flagProblem(r, severity, o, who+" fails on this spelling; write "+right)...)
		}
	}
	return problems
}

func repeatedPlacementFlag(r *rank.Result) (problems []config.Problem) {
	for _, step := range steps {
		if flags := r.Sources.Command.Find(string(step)); len(flags) > 1 {
			problems = append(problems, flagError(r, flags[1], "mpirun refuses a second --"+string(step)+"; give it once")...)
		}
	}
	return problems
}

// exportBesideList: version 4 has two ways to pass variables on, and aborts if both are used.
func exportBesideList(r *rank.Result) []config.Problem {
	flags, list := r.Sources.Command.Find("x"), r.Winner("mca_base_env_list")
	if flags == nil || list == nil || list.Raw == "" {
		return nil
	}
	return flagError(r, flags[0], "mpirun refuses -x beside mca_base_env_list ("+list.Origin.String()+"); pass all variables in one of the two ways")
}
