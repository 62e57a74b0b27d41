// Package sm is the collective component for a group on one host. Its ranks send no messages: each writes its
// data to a slot in shared memory, and reads the others' from theirs.
//
// It serves only while the transport sm is selected, so a job that excludes that one uses no shared memory
// here either. It declines on systems other than Linux.
package sm

import (
	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/collective"
	"github.com/mca/mca/config"
)

var (
	slotSize = config.New("collective_sm_slot_size", 128*config.KiB, "size of each of a rank's two slots in a group; more data passes through them a piece at a time").
			Min(config.KiB).Max(64 * config.MiB).Level(5)
	maxSize = config.New("collective_sm_max_size", config.GiB, "largest share that passes through the slots; the next component moves a larger one").
		Max(config.GiB).Level(5)
	maxSwapSize = config.New("collective_sm_max_swap_size", 32*config.KiB, "the same for AllGather and AllToAll between two ranks, whose messages can be copied straight from one to the other").
			Max(config.GiB).Level(5)
)

// Component is collective/sm.
var Component = collective.Framework.Component("sm", 70, open).
	Params(slotSize, maxSize, maxSwapSize).
	Uses(btl.Framework).
	Version("1.0.0").
	CheckpointReady()
