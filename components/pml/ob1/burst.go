package ob1

import (
	"time"

	"github.com/mca/mca/components/btl"
)

// A burst is a run of small sends that a program starts with no pause between them. Where each frame costs a
// system call, the later ones of a burst wait for the next poll, and then go together.
type burst struct {
	lastEnd time.Time
	length  int
	// held counts the bytes that have waited since the last batch.
	held int
}

const (
	// burstGap is the longest pause within a burst. It leaves no time for work that a send could overlap.
	burstGap = 2 * time.Microsecond
	// sentAtOnce is how many sends of a burst do not wait, which covers the usual exchange with a neighbor.
	sentAtOnce = 2
	// mostHeld is the size at which a batch goes without a poll. Each message counts for at least leastHeld.
	mostHeld  = 60 << 10
	leastHeld = mostHeld / sendsPerTurn
)

// holds takes the size of a send that is being started, and reports whether it should wait.
func (b *burst) holds(now time.Time, size int) bool {
	if now.Sub(b.lastEnd) > burstGap {
		b.length, b.held = 0, 0
	}
	b.length++
	if b.length <= sentAtOnce {
		return false
	}
	b.held += max(size, leastHeld)
	if b.held < mostHeld {
		return true
	}
	b.held = 0
	return false
}

// batcher returns nil, unless all first frames take one link and that can batch them.
func (o *outbox) batcher() btl.Batcher {
	if len(o.route.First) != 1 {
		return nil
	}
	return o.route.First[0].Batcher
}
