// Package ob1 is the built-in pml, named after Open MPI's. It sends a small message at once, and a large
// one after its receive has matched: in pipelined fragments, or by a single copy between the two processes.
//
// The messenger takes the calls. Each peer has a sender and a receiver, which run those three protocols,
// and the matcher pairs messages with receives. A peer's caller and responder carry its active messages.
// The peerTable adds and removes peers. The packages under internal hold the matching queues, flow control, the
// frames, the polling, and the ring that tells every rank of those that leave or are lost.
package ob1

import (
	"context"
	"time"

	"github.com/mca/mca/components/bml"
	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/components/pml/ob1/internal/flow"
	"github.com/mca/mca/components/rcache"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

var (
	freeListNum = config.New("pml_ob1_free_list_num", 4, "objects made in advance for each free list").
			Min(0).Max(1 << 20).Level(6)
	freeListMax = config.New("pml_ob1_free_list_max", -1, "most sends, most receives and most single-copy chunks under way at once; a further one waits; -1 and 0 mean no limit").
			Min(-1).Level(6).Live()
	freeListInc = config.New("pml_ob1_free_list_inc", 64, "objects added when a free list runs dry").
			Min(1).Max(1 << 20).Level(6).Live()
	eagerLimit = config.New("pml_ob1_eager_limit", 128*config.KiB, "ceiling on every transport's eager limit").
			Max(config.GiB).Level(4).Live()
	sendDepth = config.New("pml_ob1_send_pipeline_depth", 3, "fragments of one message in flight at once").
			Min(1).Level(5).Live()
	recvDepth = config.New("pml_ob1_recv_pipeline_depth", 4, "chunks of one single-copy message that its sender is asked to write at once").
			Min(1).Level(5).Live()
	leavePinned = config.New("mpi_leave_pinned", config.False, "lock single-copy buffers in RAM through the rcache; auto means false, as no built-in transport needs it").
			Deprecated("opal_leave_pinned").Level(4).Live()
	pinnedPipeline = config.New("pml_ob1_leave_pinned_pipeline", 4, "with mpi_leave_pinned, lock each chunk of a buffer as the copy reaches it; 0 locks it whole, before the copy").
			Level(6).Live()
	unexpectedSize = config.New("pml_ob1_unexpected_size", 8*config.MiB, "memory for one peer's messages that no receive has matched; past it, their data waits at that peer").
			Min(4 * config.KiB).Max(config.GiB).Level(4)
	unexpectedCount = config.New("pml_ob1_unexpected_count", 1<<18, "most unmatched messages from one peer whose data waits at that peer; past it, all its later messages wait").
			Min(16).Max(1 << 28).Level(4)
	bufferSize = config.New("pml_ob1_buffer_size", 64*config.MiB, "memory for the copies that buffered sends make").
			Level(3).Live()
	spinTime = config.New("pml_ob1_spin_time", time.Millisecond, "how long a waiting call polls before it sleeps").
			Min(0).Level(5).Live()
)

// Component is pml/ob1.
var Component = pml.Framework.Component("ob1", 1, open).
	Params(freeListNum, freeListMax, freeListInc, eagerLimit, sendDepth, recvDepth).
	Params(leavePinned, pinnedPipeline, unexpectedSize, unexpectedCount, bufferSize, spinTime).
	Needs(bml.Framework, rcache.Framework).
	Version("1.0.0").
	CheckpointReady()

// tuning holds the live parameters, so that the hot path reads plain fields.
type tuning struct {
	pools                poolLimits
	eagerLimit           int
	sendDepth, recvDepth int
	pin, pinByChunk      bool
	bufferSize           config.Size
	spinTime             time.Duration
}

func tuningOf(s *config.Snapshot) tuning {
	return tuning{
		pools:      poolLimits{most: freeListMax.Get(s), step: freeListInc.Get(s)},
		eagerLimit: int(eagerLimit.Get(s)),
		sendDepth:  sendDepth.Get(s), recvDepth: recvDepth.Get(s),
		pin: leavePinned.Get(s) == config.True, pinByChunk: pinnedPipeline.Get(s) != 0,
		bufferSize: bufferSize.Get(s), spinTime: spinTime.Get(s),
	}
}

func open(_ context.Context, h *framework.Host) (pml.Messenger, error) {
	router, err := bml.Framework.From(h)
	if err != nil {
		return nil, err
	}
	s := h.Snapshot()
	m := newMessenger(router, h.Logger(), flow.Credit{Bytes: int(unexpectedSize.Get(s)), Announcements: unexpectedCount.Get(s)})
	m.retune(tuningOf(s))
	m.sends.grow(freeListNum.Get(s), m.pools)
	m.receives.grow(freeListNum.Get(s), m.pools)
	m.messages.grow(freeListNum.Get(s), m.pools)
	m.puts.grow(freeListNum.Get(s), m.pools)
	cache, noCache := rcache.Framework.From(h)
	m.cache = cache
	warnOfNoCache := func(s *config.Snapshot) {
		if noCache != nil && leavePinned.Get(s) == config.True {
			h.Logger().Warn().Err(noCache).Msg("mpi_leave_pinned has no effect")
		}
	}
	warnOfNoCache(s)
	h.OnChange(func(now *config.Snapshot) {
		warnOfNoCache(now)
		m.retune(tuningOf(now))
	})
	h.OnClose(m.close)
	return m, nil
}
