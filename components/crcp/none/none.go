// Package none is the default component of crcp, the framework that pauses a job for a checkpoint.
// It adds no cost to messages, and refuses every checkpoint.
package none

import (
	"context"
	"fmt"

	"github.com/mca/mca/components/crcp"
	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/framework"
)

// Component is crcp/none.
var Component = crcp.Framework.Component("none", 1, open).Needs(pml.Framework, pml.Wrappers).Version("1.0.0").CheckpointReady()

type passThrough struct{ messenger pml.Messenger }

func open(_ context.Context, h *framework.Host) (crcp.Coordinator, error) {
	messenger, err := pml.Wrapped(h)
	return passThrough{messenger}, err
}

func (p passThrough) Messenger() pml.Messenger { return p.messenger }

func (passThrough) Pause(context.Context, string, func(context.Context, crcp.PausedJob) error) error {
	return fmt.Errorf(`%w: start the job with --mca crcp bkmrk, with OMPI_MCA_crcp=bkmrk, or with include = ["bkmrk"] under [crcp] in its settings file`, crcp.ErrOff)
}
