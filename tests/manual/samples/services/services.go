// Package services holds the Go samples of docs/services.md, so that they are compiled.
package services

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"os"
	"time"

	"github.com/mca/mca/config"
)

type Settings struct {
	HTTP struct {
		Port        int           `min:"1" max:"65535" help:"port to listen on"`
		ReadTimeout time.Duration `help:"time to read a request"`
	}
	DB struct {
		MaxConns int
		Password string `config:"secret,required"`
	}
	Routes map[string]Route `config:"merge"`
}

type Route struct {
	URL   string
	Token string `config:"secret"`
}

var settings = config.Bind("", defaults())

func defaults() (s Settings) {
	s.HTTP.Port, s.HTTP.ReadTimeout, s.DB.MaxConns = 8080, 30*time.Second, 10
	return s
}

// Run opens a store over layers, and reads the struct.
func Run(ctx context.Context) error {
	store, err := config.Open(ctx, config.Options{Params: settings.Params(), Watch: true, Sources: []config.Source{
		config.File("app.toml").Optional(),
		config.Env("APP_", os.Environ()),
	}})
	if err != nil {
		return err
	}
	defer store.Close()
	s := settings.Get(store.Snapshot()) // a Settings; no lock, no allocation
	fmt.Println(s.HTTP.Port)

	return nil
}

// Layers returns the sources of a service with profiles, as a list and as standard sources.
func Layers() ([]config.Source, config.Standard) {
	profile := cmp.Or(os.Getenv("PROFILE"), "dev")
	sources := []config.Source{ // later ones win
		config.File("app.toml").Expand(),
		config.File("app." + profile + ".toml").Expand(), // such as app.prod.toml
		config.Glob("conf.d/*.toml").Optional(),
		config.DotEnv("APP_", ".env").Optional(),
		config.Dir("/run/secrets").Optional(),
		config.Env("APP_", os.Environ()).SkipEmpty(),
	}

	standard := config.Standard{
		Prefix: "APP_", File: "app.toml", Folder: "app", Expand: true, SkipEmpty: true,
		Layers: []config.Source{config.Glob("/etc/app/conf.d/*.toml").Optional()},
	}

	return sources, standard
}

type TLS struct {
	Cert config.Content `config:"required"`
	Key  config.Content `config:"required"`
}

func (t TLS) Validate() error {
	_, err := tls.X509KeyPair(t.Cert.Bytes, t.Key.Bytes)
	return err
}
