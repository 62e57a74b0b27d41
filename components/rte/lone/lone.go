// Package lone makes a process that no launcher started a job of one rank.
package lone

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/components/rte/internal/identity"
	"github.com/mca/mca/framework"
)

const name = "lone"

// Component is rte/lone. It has the lowest priority. In a process that some launcher started as one of
// several, it fails to open, unless the setting rte names it and nothing else.
var Component = rte.Framework.Component(name, 0, open).Version("1.0.0").CheckpointReady()

type launcher struct{}

func open(_ context.Context, h *framework.Host) (rte.Launcher, error) {
	evidence, hasSiblings := identity.OneOfSeveral()
	// The setting rte may have left the component address out.
	if size, err := h.Snapshot().Lookup("rte_address_size"); err == nil && size.Value != "0" && size.Value != "1" {
		evidence, hasSiblings = "whatever set rte_address_size = "+size.Value, true
	}
	if !hasSiblings {
		return launcher{}, nil
	}
	if list, err := h.Snapshot().Lookup(rte.Framework.Name()); err == nil && strings.EqualFold(list.Value, name) {
		return launcher{}, nil
	}
	return nil, fmt.Errorf("this process was started as one of several by %s, and cannot find the others: "+
		"join them through rte/address, by setting rte_address_coordinator, or set rte = %s to run each as a job of one", evidence, name)
}

func (launcher) Rank() int             { return 0 }
func (launcher) Size() int             { return 1 }
func (launcher) Lost() <-chan struct{} { return nil }

func (launcher) Exchange(_ context.Context, mine []byte) ([][]byte, error) {
	return [][]byte{slices.Clone(mine)}, nil
}
