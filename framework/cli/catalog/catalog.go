// Package catalog adds the flag --catalog, with which the commands of package cli speak of an
// installed Open MPI, and the commands convert, upgrade, env and exec, which are for Open MPI alone.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli"
	"github.com/mca/mca/framework/cli/internal/backend"
	"github.com/mca/mca/framework/cli/internal/screen"
	"github.com/mca/mca/internal/openmpi"
	"github.com/mca/mca/internal/openmpi/source"
	settings "github.com/mca/mca/internal/settings/source"
)

const flagName = "catalog"

// Mount adds the flag and the commands to the root on which commands were mounted, and --allow to
// its check. It does not block, and panics if root has such a flag already.
func Mount(root *cobra.Command, commands *cli.Commands) {
	in := &installation{root: root, commands: commands}
	root.PersistentFlags().Var(in, flagName,
		"speak of the Open MPI whose ompi_info --all --parsable is in `DUMP`; - is standard input, auto runs it; repeatable")
	for _, cmd := range []*cobra.Command{in.convertCommand(), in.upgradeCommand(), in.envCommand(), in.execCommand()} {
		cmd.Annotations = map[string]string{backend.AcceptsFlag: flagName}
		in.addAllow(cmd)
		root.AddCommand(cmd)
	}
	if check, _, err := root.Find([]string{"check"}); err == nil && check.Annotations[backend.AcceptsFlag] == backend.Any {
		in.addAllow(check)
		check.Args = cobra.MatchAll(check.Args, func(*cobra.Command, []string) error {
			if len(in.allow) > 0 && len(in.dumps) == 0 {
				return errors.New("--allow needs --" + flagName)
			}
			return nil
		})
	}
	for _, cmd := range root.Commands() {
		if cmd.Name() == "diff" && cmd.Annotations[backend.AcceptsFlag] != "" {
			cmd.Long += "\n\nGiven two dumps of ompi_info --all --parsable, show how those installations of Open MPI differ."
		}
		ranks := slices.Contains([]string{"params", "get", "explain", "components", "check", "env", "exec"}, cmd.Name())
		if ranks && cmd.Annotations[backend.AcceptsFlag] != "" {
			in.addNoMpirun(cmd)
		}
	}
}

func (in *installation) addNoMpirun(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&in.noMpirun, "no-mpirun", false, "with --"+flagName+", rank the files as Open MPI 5 does in a job that srun starts")
	if cmd.Annotations[backend.AcceptsFlag] == flagName {
		return // it takes auto by itself
	}
	cmd.Args = cobra.MatchAll(cmd.Args, func(*cobra.Command, []string) error {
		if in.noMpirun && len(in.dumps) == 0 {
			return errors.New("--no-mpirun needs --" + flagName)
		}
		return nil
	})
}

// An installation is the Open MPI that the flag names. It is the flag's value, and the backend of the
// commands once the flag is given.
type installation struct {
	root     *cobra.Command
	commands *cli.Commands
	dumps    []string
	allow    patterns
	noMpirun bool
}

var _ interface {
	backend.Backend
	backend.Declarer
	backend.Comparer
} = (*installation)(nil)

func (in *installation) Type() string   { return "string" }
func (in *installation) String() string { return strings.Join(in.dumps, ",") }

func (in *installation) Set(dump string) error {
	if dump == "" {
		return errors.New("want a file, - or auto")
	}
	// Completion parses the flags twice, and standard input can be read only once.
	if !slices.Contains(in.dumps, dump) {
		in.dumps = append(in.dumps, dump)
	}
	return nil
}

// patterns is the value of --allow.
type patterns []string

func (p *patterns) Type() string   { return "string" }
func (p *patterns) String() string { return strings.Join(*p, ",") }

func (p *patterns) Set(list string) error {
	for pattern := range strings.SplitSeq(list, ",") {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%w; want a name in which * stands for any text", err)
		}
		*p = append(*p, strings.TrimSpace(pattern))
	}
	return nil
}

func (in *installation) addAllow(cmd *cobra.Command) {
	cmd.Flags().Var(&in.allow, "allow", "take the names that match `PATTERN`, such as 'coll_hcoll_*', as valid in Open MPI; repeatable")
}

func (in *installation) options() openmpi.Options {
	given := in.commands.Options().Standard
	opts := openmpi.Options{Environ: given.Environ, Files: given.Files, Allow: in.allow, WithoutMpirun: in.noMpirun}
	opts.OnThisMachine = len(in.dumps) == 0 || slices.Contains(in.dumps, "auto")
	for pair := range slices.Chunk(given.Args, 2) {
		opts.Flags = append(opts.Flags, pair[1])
	}
	return opts
}

func (in *installation) ReadsSources() bool { return true }

// load succeeds even if Open MPI misreads a setting, since the user wants to see the value that results.
// It fails only for a file that Open MPI would never get: a wrong TOML file, or an unreadable --file.
func (in *installation) load(ctx context.Context) (*openmpi.Report, error) {
	catalog, err := in.readDumps(ctx)
	if err != nil {
		return nil, err
	}
	opts := in.options()
	report := catalog.Load(ctx, opts)
	if slices.ContainsFunc(report.Problems, func(p config.Problem) bool {
		whole := p.Source.Line == 0 && slices.Contains(opts.Files, p.Source.Name)
		return isError(p) && (whole || p.Source.Kind == config.KindFile && source.IsTOML(p.Source.Name))
	}) {
		return nil, &config.Error{Problems: report.Problems}
	}
	return report, nil
}

func isError(p config.Problem) bool { return p.Severity == config.SeverityError }

func (in *installation) Inventory(ctx context.Context) (backend.Inventory, error) {
	report, err := in.load(ctx)
	if err != nil {
		return backend.Inventory{}, err
	}
	return inventoryOf(report), nil
}

func (in *installation) Declarations(ctx context.Context) (backend.Inventory, error) {
	catalog, err := in.readDumps(ctx)
	if err != nil {
		return backend.Inventory{}, err
	}
	return inventoryOf(catalog.LoadFile(ctx, os.DevNull, openmpi.Options{})), nil
}

func inventoryOf(report *openmpi.Report) backend.Inventory {
	all := backend.Inventory{Values: report, Problems: report.Problems}
	for _, c := range report.Components() {
		all.Components = append(all.Components, infoOf(c))
	}
	return all
}

func infoOf(c openmpi.Component) framework.Info {
	return framework.Info{Framework: c.Framework, Component: c.Name, Priority: c.Priority, Version: c.Version, Aliases: c.Aliases}
}

func (in *installation) Findings(ctx context.Context, files []settings.Input) (backend.Findings, error) {
	catalog, err := in.readDumps(ctx)
	if err != nil {
		return backend.Findings{}, err
	}
	all := backend.Findings{Subject: "Open MPI"}
	add := func(report *openmpi.Report) {
		all.Problems = append(all.Problems, report.Problems...)
		all.Checked, all.Unknown = all.Checked+report.Checked, all.Unknown+report.Unknown
	}
	if len(files) == 0 {
		add(catalog.Load(ctx, in.options()))
	}
	for _, file := range files {
		if found, isScript := catalog.CheckScript(ctx, file, in.options()); isScript {
			add(&openmpi.Report{Problems: found.Problems, Checked: found.Checked, Unknown: found.Unknown})
		} else {
			add(catalog.LoadInput(ctx, file, in.options()))
		}
	}
	return all, nil
}

// candidate is the state of a component that the lists let through. Only a job can tell more.
const candidate framework.State = "candidate"

func (in *installation) Statuses(ctx context.Context) ([]framework.Status, error) {
	report, err := in.load(ctx)
	if err != nil {
		return nil, err
	}
	screen.Warn(in.root, report.Problems)
	var statuses []framework.Status
	for _, c := range report.Components() {
		status := framework.Status{Info: infoOf(c), State: candidate, Reason: "no list keeps it out"}
		if c.ExcludedBy != "" {
			list, _ := report.Lookup(c.ExcludedBy) // it names a parameter
			status.State, status.Reason = framework.Excluded, fmt.Sprintf("%s = %s (%s)", list.Name, list.Value, list.Source)
		}
		statuses = append(statuses, status)
	}
	return statuses, nil
}
