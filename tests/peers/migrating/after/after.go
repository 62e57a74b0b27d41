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

var (
	port        = config.New("server_port", 80, "port to listen on").Min(1).Max(65535).Synonym("port")
	readTimeout = config.New("server_read_timeout", 30*time.Second, "time to read a request")
	origins     = config.New("server_origins", []string{}, "sites that may call")
	host        = config.New("db_host", "localhost", "the database's host")
	password    = config.New("db_password", "", "the database's password").Secret()
	maxConns    = config.New("db_maxconns", 10, "connections to keep")
	upstreams   = config.New("upstreams", []app.Upstream(nil), "where requests go")
)

func Open(ctx context.Context, path string, flags *pflag.FlagSet, changed func(app.Config)) (*config.Store, error) {
	store, err := config.Open(ctx, config.Options{
		Params: []config.Descriptor{port, readTimeout, origins, host, password, maxConns, upstreams},
		Sources: []config.Source{ // later ones win
			config.File(path).Parser(yaml.Parser()),
			config.Env("MYAPP_", os.Environ()),
			config.Flags(flags), // already parsed
		},
		Watch: true,
	})
	if err != nil {
		return nil, err
	}
	store.Subscribe(func(event config.Event) {
		if len(event.Changes) > 0 {
			changed(From(event.Snapshot))
		}
	})
	return store, nil
}

func From(s *config.Snapshot) app.Config {
	return app.Config{
		Server:    app.Server{Port: port.Get(s), ReadTimeout: readTimeout.Get(s), Origins: origins.Get(s)},
		DB:        app.DB{Host: host.Get(s), Password: password.Get(s), MaxConns: maxConns.Get(s)},
		Upstreams: upstreams.Get(s),
	}
}
