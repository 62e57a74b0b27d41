// Package backend lets the commands speak of something other than the program that they are in.
//
// A persistent flag whose pflag.Value implements [Backend] takes over params, get, explain,
// check, components, init and schema when the user gives it. Two such flags at once are a usage
// error, and so is one with a command that does not accept it.
package backend

import (
	"context"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli/internal/screen"
	"github.com/mca/mca/internal/settings/source"
)

// AcceptsFlag is the key of a command's annotation that names the backend's flag that it accepts, or [Any].
const (
	AcceptsFlag = "mca_backend"
	Any         = "*"
)

// Backend is where the commands get their data. Its methods may block until ctx ends.
type Backend interface {
	// ReadsSources reports whether --file and --mca have a meaning here.
	ReadsSources() bool
	// Inventory serves params, get, explain, init and schema.
	Inventory(ctx context.Context) (Inventory, error)
	// Findings serves check: for each of the files by itself or, without any, for the sources as
	// they stand. The command applies --strict.
	Findings(ctx context.Context, files []source.Input) (Findings, error)
	// Statuses serves components, for all frameworks. The command picks the one asked for.
	Statuses(ctx context.Context) ([]framework.Status, error)
}

// Declarer is a backend that has its parameters even while the settings are broken.
type Declarer interface {
	// Declarations serves init and schema, in place of Inventory.
	Declarations(ctx context.Context) (Inventory, error)
}

// Comparer is a backend with files of its own kind, which diff compares even without the backend's flag.
type Comparer interface {
	// Compare returns nil and no error if the files are not of that kind.
	Compare(files []source.Input) (Comparison, error)
}

// Comparison is what diff shows. With --json it is marshalled.
type Comparison interface {
	Print(page *screen.Page)
}

// Values is the parameters with their values, as a *config.Snapshot has them.
type Values interface {
	Settings() []config.Setting
	Lookup(name string) (config.Setting, error)
	Files() []config.FileStatus
}

// Inventory is what params, get and explain show.
type Inventory struct {
	Values
	// Components are those that --parsable files the parameters under.
	Components []framework.Info
	// Problems are printed on standard error.
	Problems []config.Problem
	// Err, unless it is nil, says that the program would not start. Params and explain answer all the
	// same, since that is when they are needed most, and then fail with it.
	Err error
}

// Findings is what check shows.
type Findings struct {
	Problems []config.Problem
	// Checked counts the settings, and Unknown those among them that name no parameter.
	Checked, Unknown int
	// Subject is what does not know them, if that is not a program.
	Subject string
}
