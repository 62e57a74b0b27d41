package contract

import (
	"path/filepath"
	"strconv"
	"testing"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

func load(t *testing.T, source config.Source) config.Report {
	t.Helper()
	report, err := framework.Load(t.Context(), framework.Options{Sources: []config.Source{source}}, job.Components()...)
	must(t, err)
	must(t, report.Err())
	return report
}

func TestParameters(t *testing.T) {
	today := facts{}
	for _, setting := range load(t, config.Source{}).Snapshot.Settings() {
		today.add(setting.Name, "type", setting.Type)
		// A synonym may become deprecated, since it then still works.
		for _, names := range [][]string{setting.Synonyms, setting.Deprecated} {
			for _, name := range names {
				today.add(setting.Name, "synonym", name)
			}
		}
		for _, variable := range setting.Variables {
			today.add(setting.Name, "variable", variable)
		}
		for _, choice := range setting.Choices {
			today.add(setting.Name, "choice", choice.Name)
		}
	}
	for _, c := range job.Components() {
		for _, alias := range c.Info().Aliases {
			today.add(c.String(), "alias", alias)
		}
	}
	hold(t, "parameters.txt", today)
}

// The files stand for those that users have: add others, but do not edit these.
func TestSettingsFilesKeepTheirMeaning(t *testing.T) {
	today := facts{}
	for _, name := range []string{"settings.toml", "settings.conf"} {
		report := load(t, config.File(filepath.Join("testdata", name)))
		if report.Unknown > 0 {
			t.Errorf("%s has unknown names: %v", name, report.Problems)
		}
		for _, setting := range report.Snapshot.Settings() {
			if setting.Source.Kind == config.KindFile {
				today.add(name+":"+strconv.Itoa(setting.Source.Line), setting.Name, strconv.Quote(setting.Value))
			}
		}
	}
	hold(t, "settings.txt", today)
}
