package main

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

type tenant struct {
	MaxValue config.Size
	ReadOnly bool
}

// serviceSettings belong to no component. Each request reads them afresh, so an edit applies to the next.
type serviceSettings struct {
	Listen  string            `config:"fixed" help:"address to serve on"`
	Token   string            `config:"secret,required" help:"bearer token that every request must carry"`
	Tenants map[string]tenant `help:"who may keep entries, and their quotas"`
	TLS     tlsSettings
}

var settings = config.Bind("", serviceSettings{Listen: "127.0.0.1:8080"})

// options gives the service its own names: service.toml, SERVICE_TOKEN and --set NAME VALUE.
func options() framework.Options {
	return framework.Options{
		Params:   settings.Params(),
		Standard: config.Standard{Prefix: "SERVICE_", File: "service.toml", Folder: "service", Flag: "set"},
	}
}

// Validate runs on every load, and its error rejects the load.
func (s serviceSettings) Validate() error {
	if _, _, err := net.SplitHostPort(s.Listen); err != nil {
		return errors.New("want HOST:PORT for listen")
	}
	if len(s.Token) < 8 {
		return errors.New("want a token of at least 8 characters")
	}
	for _, name := range slices.Sorted(maps.Keys(s.Tenants)) {
		switch {
		case strings.Contains(name, "/"):
			return fmt.Errorf("want no slash in the name %q among the tenants", name)
		case !s.Tenants[name].ReadOnly && s.Tenants[name].MaxValue <= 0:
			return fmt.Errorf("want a max_value above 0, or read_only, for %q among the tenants", name)
		}
	}
	return nil
}
