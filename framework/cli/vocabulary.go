package cli

import (
	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// A vocabulary is what init and schema describe: all that a file can say, whatever is set now.
type vocabulary struct {
	params     []config.Info // sorted by name
	components []framework.Info
	// noDefault holds the parameters whose default is a secret, does not count or is not known.
	noDefault map[string]bool
	// foreign says that the parameters are another program's, which may have more than these.
	foreign bool
}

func (c *Commands) vocabulary(cmd *cobra.Command) (vocabulary, error) {
	all, err := c.declarations(cmd.Context())
	if err != nil {
		return vocabulary{}, err
	}
	v := vocabulary{components: c.infos(), noDefault: map[string]bool{}}
	for _, s := range all.Settings() {
		v.params = append(v.params, s.Info)
		v.noDefault[s.Name] = s.Secret || s.Required
	}
	return v, nil
}
