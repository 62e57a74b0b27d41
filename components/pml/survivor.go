package pml

// A Survivor is a Messenger that can go on after other ranks are lost. A loss then fails, with its *[PeerError]:
//
//   - the calls that name the lost rank, apart from receives of small messages that had already come;
//   - in each added group that has the rank, all calls with a tag below AnyTag, as a collective needs every member;
//   - in each such group, the receives and probes from AnySource that are waiting, or else the next that finds no message.
//
// A rank that learns that the others count it as lost fails all its calls.
type Survivor interface {
	// Survive must come before Connect, on every rank. The messenger calls onLoss once for each other rank
	// that is lost, before any call fails of it. onLoss must not block, or call the messenger.
	Survive(onLoss func(*PeerError))
	// AddGroup says which ranks of the job the messages of a context depend on, until remove is called.
	// A context may be added more than once, with the same ranks. Neither function waits for another rank.
	AddGroup(context uint64, ranks []int) (remove func())
}
