package ob1

import "github.com/mca/mca/components/pml"

// SurviveLosses keeps a messenger from ending its job when a rank is lost.
func SurviveLosses(of pml.Messenger) {
	m := of.(*messenger)
	m.loop.Lock()
	defer m.loop.Unlock()
	m.peers.onLoss = func(*pml.PeerError) {}
}
