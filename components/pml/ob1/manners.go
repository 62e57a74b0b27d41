package ob1

import (
	"math/big"
	"math/bits"
	"runtime"
	"time"

	"github.com/mca/mca/components/rte"
)

// manners say when a rank that spins makes way for others.
type manners struct {
	// alone says that no other rank can run on this one's CPUs. It then never offers them: only a
	// stranger could take the offer, and would keep the CPU for milliseconds.
	alone bool
	// crowded says that the host has more ranks than they have CPUs.
	crowded bool
	// sharing says that the kernel has put a peer on this rank's CPU for now.
	sharing bool
	// oneThread says that this process's other goroutines cannot run while one spins.
	oneThread bool
}

// selfishSpin is how long a driver polls before it makes way between polls.
const selfishSpin = 30 * time.Microsecond

func mannersFor(job *rte.Roster, greetings []greeting) manners {
	mine, others := new(big.Int).SetBytes(greetings[job.Rank()].CPUs), new(big.Int)
	locals := job.LocalRanks()
	for _, rank := range locals {
		if rank != job.Rank() {
			others.Or(others, new(big.Int).SetBytes(greetings[rank].CPUs))
		}
	}
	cpus := 0
	for _, word := range new(big.Int).Or(mine, others).Bits() {
		cpus += bits.OnesCount(uint(word))
	}
	return manners{
		alone:     mine.Sign() > 0 && others.And(others, mine).Sign() == 0,
		crowded:   len(locals) > cpus,
		oneThread: runtime.GOMAXPROCS(0) == 1,
	}
}

// eager reports whether spinning without making way would only delay a peer.
func (m *manners) eager() bool { return !m.alone && (m.crowded || m.sharing) }

// makeWay lets others have the lock and the CPU for a moment.
func (s *scheduler) makeWay(now time.Duration) {
	s.mu.Unlock()
	// Gosched wakes an idle thread if Go has one, which would take a CPU from the peer that we wait for.
	if s.crowded || s.oneThread {
		runtime.Gosched()
	}
	if !s.alone {
		yieldCPU()
	}
	s.lock()
	// A short absence was a peer's turn on this CPU. None means that the CPU is free, and a long
	// one that a stranger had it, to whom it should not be offered at every message.
	away := time.Since(s.epoch) - now
	s.sharing = away > 2*time.Microsecond && away < 4*selfishSpin
}
