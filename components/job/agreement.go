package job

import (
	"context"
	"fmt"
	"slices"

	"github.com/mca/mca/components/bml"
	"github.com/mca/mca/components/crcp"
	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/framework"
)

// agreeOnComponents fails on every rank if any two would speak different protocols, and so hang.
func agreeOnComponents(ctx context.Context, rt *framework.Runtime, launcher rte.Launcher) error {
	settings := []string{crcp.Framework.Name(), pml.Framework.Name(), bml.Framework.Name()}
	mine := map[string]string{}
	for _, c := range rt.Components() {
		if c.State == framework.Selected && slices.Contains(settings, c.Framework) {
			mine[c.Framework] = c.Component
		}
	}
	all, err := rte.Exchange(ctx, launcher, mine)
	if err != nil {
		return err
	}
	for _, setting := range settings {
		for rank, theirs := range all {
			if first := all[0][setting]; theirs[setting] != first {
				return fmt.Errorf("the setting %s must select the same component on every rank, but rank 0 has %q and rank %d has %q",
					setting, first, rank, theirs[setting])
			}
		}
	}
	return nil
}
