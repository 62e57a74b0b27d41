// Package remote adds the flag --url, with which the commands of package cli ask a running
// program through its handler from package inspect.
package remote

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli/internal/backend"
	"github.com/mca/mca/framework/internal/shape"
	"github.com/mca/mca/internal/settings/source"
)

// Mount adds the persistent flag to a root on which cli's commands are mounted. It does not block,
// and panics if root has such a flag already.
func Mount(root *cobra.Command) {
	root.PersistentFlags().Var(&program{}, "url", "ask the running program whose inspection handler is at `URL`")
}

// A program is the flag's value, and the commands' backend once it is given.
type program struct{ address *url.URL }

var _ backend.Backend = (*program)(nil)

func (p *program) Type() string { return "string" }

func (p *program) String() string {
	if p.address == nil {
		return ""
	}
	return p.address.Redacted()
}

func (p *program) Set(text string) error {
	if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
		text = "http://" + text
	}
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return errors.New("want an address such as http://127.0.0.1:8080/debug/mca/")
	}
	p.address = address
	return nil
}

func (p *program) ReadsSources() bool { return false }

func (p *program) Statuses(ctx context.Context) ([]framework.Status, error) {
	return fetch[[]framework.Status](ctx, p, "components", "")
}

func (p *program) Findings(ctx context.Context, files []source.Input) (backend.Findings, error) {
	if len(files) > 0 {
		return backend.Findings{}, errors.New("a running program cannot check other files; leave out --url or the files")
	}
	inventory, err := p.Inventory(ctx)
	if err != nil {
		return backend.Findings{}, err
	}
	findings := backend.Findings{Problems: inventory.Problems}
	for _, setting := range inventory.Settings() {
		if setting.Source.Kind != config.KindDefault {
			findings.Checked += 1 + len(setting.Shadowed)
		}
	}
	for _, problem := range findings.Problems {
		if strings.HasPrefix(problem.Message, config.ErrUnknown.Error()) {
			findings.Checked, findings.Unknown = findings.Checked+1, findings.Unknown+1
		}
	}
	return findings, nil
}

func (p *program) Inventory(ctx context.Context) (backend.Inventory, error) {
	explanations, err := fetch[[]shape.Explanation](ctx, p, "params", "")
	if err != nil {
		return backend.Inventory{}, err
	}
	// Whoever asks for a value should hear that the file says otherwise, and was rejected.
	reloads, err := fetch[struct{ Errors, Warnings []config.Problem }](ctx, p, "reloads", "")
	if err != nil {
		return backend.Inventory{}, err
	}
	statuses, err := p.Statuses(ctx)
	inventory := backend.Inventory{Problems: slices.Concat(reloads.Errors, reloads.Warnings)}
	inventory.Values = values{explanations, func(name string) (config.Setting, error) {
		return fetch[config.Setting](ctx, p, "explain", name)
	}}
	for _, status := range statuses {
		inventory.Components = append(inventory.Components, status.Info)
	}
	return inventory, err
}

type values struct {
	explanations []shape.Explanation
	// lookUp asks the program, which alone knows every spelling of a name.
	lookUp func(name string) (config.Setting, error)
}

func (v values) Lookup(name string) (config.Setting, error) { return v.lookUp(name) }

func (v values) Settings() []config.Setting {
	settings := make([]config.Setting, len(v.explanations))
	for i, e := range v.explanations {
		settings[i] = e.Setting
	}
	return settings
}

func (v values) Files() []config.FileStatus {
	if len(v.explanations) == 0 {
		return nil
	}
	return v.explanations[0].Files
}
