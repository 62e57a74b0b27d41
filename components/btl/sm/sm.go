// Package sm is the transport between the ranks of one host: a ring in shared memory for each
// direction of each pair, and a single copy between processes where the kernel allows it.
//
// The memory has no name in any file system, so it is private to the user and cannot outlive the job.
// The component declines on systems other than Linux.
package sm

import (
	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/config"
)

var (
	params   = btl.NewParams("sm", btl.Traits{Exclusivity: 65536, Latency: 1, Bandwidth: 20000, EagerLimit: 4096, MaxSendSize: 32768})
	ringSize = config.New("btl_sm_ring_size", 256*config.KiB, "shared memory for the data from each other rank of this host; a quarter of it bounds a frame").
			Min(4 * config.KiB).Max(64 * config.MiB).Level(5)
	singleCopy = config.New("btl_sm_single_copy_mechanism", "cma", "cma copies a large message straight between the processes; none sends it through the ring").
			Choices("cma", "none").Level(3)
)

// Component is btl/sm, which also answers to vader.
var Component = btl.Framework.Component("sm", 50, open).
	Params(params.Descriptors()...).
	Params(ringSize, singleCopy).
	Alias("vader").
	Version("1.0.0").
	CheckpointReady()
