package after

import (
	"context"

	"github.com/knadh/koanf/parsers/yaml"
	"github.com/knadh/koanf/v2"

	"github.com/mca/mca/config"
)

func Host(ctx context.Context, path string, remote koanf.Provider) (string, error) {
	report := config.Load(ctx, config.Options{Params: Settings.Params(), Sources: []config.Source{
		config.File(path).Parser(yaml.Parser()),
		config.Provider("remote", remote).Parser(yaml.Parser()),
	}})
	return report.Snapshot.Koanf().String("db.host"), report.Err()
}
