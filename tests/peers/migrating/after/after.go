// Package after is package before, ported to package config.
package after

import (
	"context"
	"os"
	"time"

	"github.com/knadh/koanf/parsers/yaml"
	"github.com/spf13/pflag"

	"github.com/mca/mca/config"
	app "github.com/mca/mca/tests/peers/migrating"
)

var Settings = config.Bind("", app.Config{
	Server: app.Server{Port: 80, ReadTimeout: 30 * time.Second, Origins: []string{}},
	DB:     app.DB{Host: "localhost", MaxConns: 10},
})

func Open(ctx context.Context, path string, flags *pflag.FlagSet, changed func(app.Config)) (*config.Store, error) {
	store, err := config.Open(ctx, config.Options{Params: Settings.Params(), Watch: true, Sources: []config.Source{
		config.File(path).Parser(yaml.Parser()), // later ones win
		config.Env("MYAPP_", os.Environ()),
		config.Flags(flags), // already parsed
	}})
	if err != nil {
		return nil, err
	}
	store.Subscribe(func(event config.Event) {
		if len(event.Changes) > 0 {
			changed(Settings.Get(event.Snapshot))
		}
	})
	return store, nil
}
