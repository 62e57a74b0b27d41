// Package before reads a program's settings with viper, or with koanf.
package before

import (
	"errors"
	"log"
	"strings"

	"github.com/fsnotify/fsnotify"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"

	app "github.com/mca/mca/tests/peers/migrating"
)

func Load(path string, flags *pflag.FlagSet, changed func(app.Config)) (app.Config, error) {
	v := viper.New()
	v.SetDefault("server.read-timeout", "30s")
	v.SetDefault("db.maxConns", 10)
	v.SetDefault("db.password", "")
	v.SetConfigFile(path)
	v.SetEnvPrefix("MYAPP")
	v.SetEnvKeyReplacer(strings.NewReplacer(".", "_", "-", "_"))
	v.AutomaticEnv()
	var first app.Config
	if err := errors.Join(
		v.BindPFlag("server.port", flags.Lookup("port")),
		v.BindPFlag("server.origins", flags.Lookup("server-origins")),
		v.BindPFlag("db.host", flags.Lookup("db-host")),
		v.ReadInConfig(),
		v.Unmarshal(&first),
	); err != nil {
		return app.Config{}, err
	}
	v.OnConfigChange(func(fsnotify.Event) {
		var next app.Config
		if err := v.Unmarshal(&next); err != nil {
			log.Print(err)
			return
		}
		changed(next)
	})
	v.WatchConfig()
	return first, nil
}
