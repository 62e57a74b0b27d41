package pml

import "time"

// A WaitPolicy says how a rank should wait for the others of its host, for code that waits outside a [Messenger].
type WaitPolicy struct {
	// SpinTime is how long to poll before sleeping.
	SpinTime time.Duration
	// Alone says that no other rank can run on this one's CPUs, so that yielding them gains nothing.
	Alone bool
	// Oversubscribed says that the host has more ranks than they have CPUs.
	Oversubscribed bool
	// FewThreads says that other goroutines of this process may need the thread on which one spins.
	FewThreads bool
}
