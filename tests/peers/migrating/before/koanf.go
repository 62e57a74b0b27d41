package before

import (
	"errors"

	"github.com/knadh/koanf/parsers/yaml"
	"github.com/knadh/koanf/providers/file"
	"github.com/knadh/koanf/v2"
)

func HostFromKoanf(path string, remote koanf.Provider) (string, error) {
	k := koanf.New(".")
	err := errors.Join(k.Load(file.Provider(path), yaml.Parser()), k.Load(remote, yaml.Parser()))
	return k.String("db.host"), err
}
