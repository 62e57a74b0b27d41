package progress

import (
	"math/big"
	"math/bits"
	"runtime"
	"time"
)

// A WaitPolicy says when a rank that spins yields to others.
type WaitPolicy struct {
	// alone says that no other rank can run on this one's CPUs. It then never offers them: only an
	// unrelated process could take the offer, and would keep the CPU for milliseconds.
	alone bool
	// oversubscribed says that the host has more ranks than they have CPUs.
	oversubscribed bool
	// sharing says that the kernel has put a peer on this rank's CPU for now.
	sharing bool
	// oneThread says that this process's other goroutines cannot run while one spins.
	oneThread bool
}

// spinWithoutYield is how long a driver polls before it yields between polls.
const spinWithoutYield = 30 * time.Microsecond

// NewWaitPolicy takes the [AllowedCPUs] of this rank, and of each other rank on its host.
func NewWaitPolicy(mine *big.Int, others []*big.Int) WaitPolicy {
	theirs := new(big.Int)
	for _, other := range others {
		theirs.Or(theirs, other)
	}
	cpus := 0
	for _, word := range new(big.Int).Or(mine, theirs).Bits() {
		cpus += bits.OnesCount(uint(word))
	}
	return WaitPolicy{
		alone:          mine.Sign() > 0 && theirs.And(theirs, mine).Sign() == 0,
		oversubscribed: 1+len(others) > cpus,
		oneThread:      runtime.GOMAXPROCS(0) == 1,
	}
}

// yieldsAtOnce reports whether spinning without yielding would only delay a peer.
func (p *WaitPolicy) yieldsAtOnce() bool { return !p.alone && (p.oversubscribed || p.sharing) }

// yield lets others have the lock and the CPU for a moment.
func (l *Loop) yield(now time.Duration) {
	policy := l.policy
	l.mu.Unlock()
	// Gosched wakes an idle thread if Go has one, which would take a CPU from the peer that we wait for.
	if policy.oversubscribed || policy.oneThread {
		runtime.Gosched()
	}
	if !policy.alone {
		yieldCPU()
	}
	l.Lock()
	// A short absence was a peer's turn on this CPU. None means that the CPU is free, and a long one
	// that an unrelated process had it, to which it should not be offered at every message.
	away := time.Since(l.epoch) - now
	l.policy.sharing = away > 2*time.Microsecond && away < 4*spinWithoutYield
}
