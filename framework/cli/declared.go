package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli/internal/backend"
	"github.com/mca/mca/internal/mask"
)

// checkpointFilter is listed only by programs that can be checkpointed.
const checkpointFilter = "mca_base_component_distill_checkpoint_ready"

// declaredParams is what init and schema describe: all that a file can say, whatever is set now.
type declaredParams struct {
	params []config.Info // sorted by name
	// unlisted are those that a file may set although this program has no use for them.
	unlisted   []config.Info
	components []framework.Info
	// noDefault holds the parameters whose default is a secret, does not count or is not known.
	noDefault map[string]bool
	// foreign says that the parameters are another program's, which may have more than these.
	foreign bool
}

func (c *Commands) declared(cmd *cobra.Command) (declaredParams, error) {
	other, _ := c.backends()
	all := backend.Inventory{Components: c.infos()}
	var err error
	if declarer, ok := other.(backend.Declarer); ok {
		all, err = declarer.Declarations(cmd.Context())
	} else if other != nil {
		all, err = other.Inventory(cmd.Context())
	} else {
		all.Values, err = c.declarations(cmd.Context())
	}
	if err != nil {
		return declaredParams{}, err
	}
	d := declaredIn(all)
	d.foreign = other != nil
	if s, err := all.Lookup(checkpointFilter); err == nil {
		d.unlisted = append(d.unlisted, s.Info)
	}
	return d, nil
}

func declaredIn(all backend.Inventory) declaredParams {
	d := declaredParams{components: all.Components, noDefault: map[string]bool{}}
	for _, s := range all.Settings() {
		// A running program also lists the copies that its instances have.
		if s.Instance == "" {
			d.params = append(d.params, s.Info)
			d.noDefault[s.Name] = s.Secret || strings.Contains(s.Default, mask.Hidden) || s.Required || s.DefaultUnknown
		}
	}
	return d
}
