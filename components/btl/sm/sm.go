// Package sm is the shared-memory transport, between the ranks of one host. A link is a ring in shared
// memory for each direction, and a Unix socket. The socket hands the memory over, wakes a sleeping
// rank, and ends when its process does. Where the kernel allows it, a link also copies straight
// between the two processes.
//
// Neither has a name in any file system, so they cannot outlive the job. Any process can connect to the
// socket, but it is dropped unless it is the same user's and proves that it is a rank of this job.
// The component declines on systems other than Linux.
package sm

import (
	"time"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/config"
)

var (
	params   = btl.NewParams("sm", 65536, btl.Traits{Latency: 1, Bandwidth: 20000, EagerLimit: 4096, MaxSendSize: 32768, MaxRDMASize: 1 << 20})
	ringSize = config.New("btl_sm_ring_size", 256*config.KiB, "shared memory for the data from each other rank of this host; a quarter of it bounds a frame").
			Min(4 * config.KiB).Max(64 * config.MiB).Level(5)
	singleCopy = config.New("btl_sm_single_copy_mechanism", "cma", "cma copies a large message straight between the processes; none sends it through the ring").
			Choices("cma", "none").Level(3)
	connectTimeout = config.New("btl_sm_connect_timeout", 10*time.Second, "how long another rank has to take a new link, before the next transport is tried").
			Min(time.Millisecond).Level(5)
)

// Component is btl/sm, which also answers to vader.
var Component = btl.Framework.Component("sm", 50, open).
	Params(params.Descriptors()...).
	Params(ringSize, singleCopy, connectTimeout).
	Alias("vader").
	Version("1.0.0").
	CheckpointReady()
