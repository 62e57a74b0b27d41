// Package lone makes a process that no launcher started a job of one rank.
package lone

import (
	"context"
	"slices"

	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/framework"
)

// Component is rte/lone. It never declines, and has the lowest priority.
var Component = rte.Framework.Component("lone", 0, open).Version("1.0.0").CheckpointReady()

type launcher struct{}

func open(context.Context, *framework.Host) (rte.Launcher, error) { return launcher{}, nil }

func (launcher) Rank() int             { return 0 }
func (launcher) Size() int             { return 1 }
func (launcher) Lost() <-chan struct{} { return nil }

func (launcher) Exchange(_ context.Context, mine []byte) ([][]byte, error) {
	return [][]byte{slices.Clone(mine)}, nil
}
