package catalog

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mca/mca/framework/cli/internal/backend"
	"github.com/mca/mca/framework/cli/internal/screen"
	"github.com/mca/mca/internal/openmpi/compare"
	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/printable"
	settings "github.com/mca/mca/internal/settings/source"
)

// Compare serves diff where it is given dumps.
func (in *installation) Compare(files []settings.Input) (backend.Comparison, error) {
	if !slices.ContainsFunc(files, func(file settings.Input) bool { return params.IsDump(file.Content.Data) }) {
		return nil, nil
	}
	if len(files) != 2 {
		return nil, errors.New(files[0].Name + " is a dump of ompi_info; give a second one to compare it with")
	}
	var catalogs [2]params.Catalog
	for i, file := range files {
		err := file.Content.Err
		if err == nil {
			err = catalogs[i].ReadDump(bytes.NewReader(file.Content.Data))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name, err)
		}
	}
	return comparison{compare.Catalogs(&catalogs[0], &catalogs[1]), files[0].Name, files[1].Name}, nil
}

type comparison struct {
	compare.Result
	oldName, newName string
}

// Print puts the likeliest causes of a fault first.
func (c comparison) Print(page *screen.Page) {
	same := true
	section := func(heading string, lines []string) {
		if len(lines) > 0 {
			same = false
			page.Line(printable.Escape(heading) + ":")
		}
		for _, line := range lines {
			page.Line("  " + printable.Escape(line))
		}
	}
	section("Settings", describeAll(c.Settings))
	section("Components only in "+c.oldName, byFramework(c.Components.Old))
	section("Components only in "+c.newName, byFramework(c.Components.New))
	section("Build", describeAll(c.Build))
	section("Arguments of configure only in "+c.oldName, c.Configure.Old)
	section("Arguments of configure only in "+c.newName, c.Configure.New)
	section("Defaults", describeAll(c.Defaults))
	if onlyOld, onlyNew := len(c.Parameters.Old), len(c.Parameters.New); onlyOld+onlyNew > 0 {
		section("Parameters that nothing sets", []string{
			fmt.Sprintf("%d only in %s and %d only in %s; --json lists them", onlyOld, c.oldName, onlyNew, c.newName),
		})
	}
	if same {
		page.Line("The two have the same settings, components and build options.")
	}
}

func describeAll(differences []compare.Difference) (lines []string) {
	for _, d := range differences {
		lines = append(lines, d.Name+": "+describe(d.Old)+" -> "+describe(d.New))
	}
	return lines
}

func describe(v *compare.Value) string {
	switch {
	case v == nil:
		return "no such parameter"
	case v.Source == "" || v.Source == "default":
		return `"` + v.Text + `"`
	}
	return `"` + v.Text + `" (` + v.Source + ")"
}

// byFramework takes sorted names of the form framework/component, and gives each framework a line.
func byFramework(components []string) (lines []string) {
	previous := ""
	for _, name := range components {
		framework, component, _ := strings.Cut(name, "/")
		if len(lines) > 0 && framework == previous {
			lines[len(lines)-1] += ", " + component
		} else {
			lines = append(lines, framework+": "+component)
		}
		previous = framework
	}
	return lines
}
