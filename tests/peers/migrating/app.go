// Package migrating holds what the programs of docs/migrating.md share: before reads its
// settings with viper, and after with package config.
package migrating

import (
	"time"

	"github.com/spf13/pflag"
)

type Config struct {
	Server    Server
	DB        DB
	Upstreams []Upstream
}

type Server struct {
	Port        int           `synonym:"port" min:"1" max:"65535"`
	ReadTimeout time.Duration `mapstructure:"read-timeout"`
	Origins     []string
}

type DB struct {
	Host     string
	Password string `config:"secret"`
	MaxConns int
}

type Upstream struct {
	URL    string
	Weight int
}

func Flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("myapp", pflag.ContinueOnError)
	flags.Int("port", 80, "port to listen on")
	flags.String("db-host", "localhost", "the database's host")
	flags.StringSlice("server-origins", nil, "sites that may call")
	return flags
}
