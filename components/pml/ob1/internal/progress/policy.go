package progress

import (
	"crypto/rand"
	"math/big"
	"math/bits"
	"runtime"
	"sync"
	"time"
)

// A Placement says where a rank runs.
type Placement struct {
	// CPUs has a bit for each CPU that the rank may run on, or none if that is unknown.
	CPUs *big.Int
	// Quota is the tightest limit on its CPU time, or zero.
	Quota Quota
	// Process differs between any two processes, even in different containers.
	Process string
}

// A Quota limits the CPU time of all processes in a control group (cgroup) together.
type Quota struct {
	// Group identifies the control group on its host.
	Group uint64
	CPUs  float64
}

var thisProcess = sync.OnceValue(rand.Text)

// ThisPlacement returns that of the calling rank.
func ThisPlacement() Placement {
	return Placement{CPUs: allowedCPUs(), Quota: cpuQuota(), Process: thisProcess()}
}

// A WaitPolicy says when a rank that spins yields to others.
type WaitPolicy struct {
	// alone says that no other rank can run on this one's CPUs. It then never offers them: only an
	// unrelated process could take the offer, and would keep the CPU for milliseconds.
	alone bool
	// oversubscribed says that the host has more ranks than they have CPUs.
	oversubscribed bool
	// overQuota says that more ranks share a quota than it pays for. Yielding does not help then, as a
	// CPU that nobody else wants comes straight back. Only sleeping leaves the time to the others.
	overQuota bool
	// sharing says that the kernel has put a peer on this rank's CPU for now.
	sharing bool
	// fewThreads says that other goroutines of this process may need the thread on which one spins.
	fewThreads bool
}

// spinWithoutYield is how long a driver polls before it yields between polls. It is about what a
// sleep and a wake-up cost.
const spinWithoutYield = 30 * time.Microsecond

// NewWaitPolicy takes the placement of this rank, and of each other rank on its host.
func NewWaitPolicy(mine Placement, others []Placement) WaitPolicy {
	theirs := new(big.Int)
	inQuota, inProcess := 1, 1
	for _, other := range others {
		theirs.Or(theirs, other.CPUs)
		if other.Quota == mine.Quota {
			inQuota++
		}
		if other.Process == mine.Process {
			inProcess++
		}
	}
	cpus := 0
	for _, word := range new(big.Int).Or(mine.CPUs, theirs).Bits() {
		cpus += bits.OnesCount(uint(word))
	}
	threads := runtime.GOMAXPROCS(0)
	return WaitPolicy{
		alone:          mine.CPUs.Sign() > 0 && theirs.And(theirs, mine.CPUs).Sign() == 0,
		oversubscribed: 1+len(others) > cpus,
		overQuota:      mine.Quota.CPUs > 0 && mine.Quota.CPUs < float64(min(inQuota, cpus)),
		fewThreads:     threads == 1 || inProcess > threads,
	}
}

// Oversubscribed reports whether the ranks of this host outnumber the CPUs that they may use.
func (l *Loop) Oversubscribed() bool { return l.policy.oversubscribed || l.policy.overQuota }

// yieldsAtOnce reports whether spinning without yielding would only delay a peer.
func (p *WaitPolicy) yieldsAtOnce() bool { return !p.alone && (p.oversubscribed || p.sharing) }

// spinTime returns how long a driver finds nothing before it sleeps.
func (l *Loop) spinTime() time.Duration {
	if l.policy.overQuota {
		return min(l.SpinTime, spinWithoutYield)
	}
	return l.SpinTime
}

// yield lets others have the lock and the CPU for a moment.
func (l *Loop) yield(now time.Duration) {
	policy := l.policy
	l.mu.Unlock()
	// Gosched wakes an idle thread if Go has one, which would take a CPU from the peer that we wait for.
	if policy.fewThreads {
		runtime.Gosched()
	}
	if !policy.alone {
		yieldCPU()
	}
	l.Lock()
	if policy.oversubscribed {
		return
	}
	// A short absence was a peer's turn on this CPU. None means that the CPU is free, and a long one
	// that an unrelated process had it, to which it should not be offered at every message.
	away := time.Since(l.epoch) - now
	l.policy.sharing = away > 2*time.Microsecond && away < 4*spinWithoutYield
}
