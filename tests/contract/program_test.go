package contract

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/renameio/v2/maybe"
	"github.com/rs/zerolog"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// These declarations bring out each field of the JSON, on any machine.
var (
	clocks = framework.NewOne[int]("clock", "ticks")
	caches = framework.NewOne[int]("cache", "keeps results")
	size   = config.New("cache_lru_size", 8, "entries").Min(1).Max(99).Synonym("lru_size").Deprecated("old_size").FromEnv("SIZE")

	components = []*framework.Component{
		clocks.Component("wall", 1, opens),
		caches.Component("remote", 90, func(context.Context, *framework.Host) (int, error) { return 0, framework.ErrUnavailable }),
		caches.Component("lru", 50, opens).Params(size).Needs(clocks).Alias("recent").Version("1.0.0").CheckpointReady(),
		caches.Component("none", 1, opens),
		caches.Component("rare", 1, opens).OnRequest(),
	}
	params = []config.Descriptor{
		config.New("port", 80, "where to listen").Fixed(),
		config.New("token", "", "who may ask").Secret().Required(),
		config.New("edition", "one", "what this is").ReadOnly(),
		config.New("mode", 0, "how to work").Enum(map[string]int{"slow": 0, "fast": 1}),
	}
)

func opens(context.Context, *framework.Host) (int, error) { return 0, nil }

// The settings file as it starts, after an edit that is partly applied, and after a bad one.
const (
	firstSettings  = "port = 81\nmode = 'slow'\nold_size = 9\n"
	editedSettings = "port = 82\nmode = 'fast'\nold_size = 10\n"
	badSettings    = "port = 82\nmode = 'fast'\nold_size = 0\n"
)

// newProgram returns options with a file and variables of their own, and a way to save that file.
func newProgram(t *testing.T) (opts framework.Options, save func(text string)) {
	path := filepath.Join(t.TempDir(), "settings.toml")
	must(t, os.WriteFile(path, []byte(firstSettings), 0o600))
	opts = framework.Options{
		Params:  params,
		Sources: []config.Source{config.File(path), config.Env("APP_", []string{"APP_TOKEN=sesame", "APP_MODE=slow"})},
		Logger:  new(zerolog.Nop()),
	}
	return opts, func(text string) { must(t, maybe.WriteFile(path, []byte(text), 0o600)) }
}
