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
	MaxValue config.Size `toml:"max_value"`
	ReadOnly bool        `toml:"read_only"`
}

// These belong to no component. Each request reads them afresh, so an edit applies to the next.
var (
	listen = config.New("listen", "127.0.0.1:8080", "address to serve on").Check(checkAddress).Fixed()
	token  = config.New("token", "", "bearer token that every request must carry").
		Check(checkToken).Secret().Required()
	tenants = config.New("tenants", map[string]tenant{}, "who may keep entries, and their quotas").
		Check(checkTenants)
)

// options gives the service its own names: service.toml, SERVICE_TOKEN and --set NAME VALUE.
func options() framework.Options {
	return framework.Options{
		Params:   []config.Descriptor{listen, token, tenants},
		Standard: config.Standard{Prefix: "SERVICE_", File: "service.toml", Folder: "service", Flag: "set"},
	}
}

func checkAddress(address string) error {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return errors.New("want HOST:PORT")
	}
	return nil
}

func checkToken(token string) error {
	if len(token) < 8 {
		return errors.New("want at least 8 characters")
	}
	return nil
}

func checkTenants(all map[string]tenant) error {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		switch {
		case strings.Contains(name, "/"):
			return fmt.Errorf("want no slash in the name %q", name)
		case !all[name].ReadOnly && all[name].MaxValue <= 0:
			return fmt.Errorf("want a max_value above 0, or read_only, for %q", name)
		}
	}
	return nil
}
