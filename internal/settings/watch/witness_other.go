//go:build !linux

package watch

// watchesWholeTrail is off because kqueue takes a descriptor for each entry of a watched folder,
// and Windows cannot rename the parent of one.
const watchesWholeTrail = false

// witness has nothing to tell off Linux, where no event marks the end of a write.
type witness struct{}

func newWitness() (*witness, error)                { return &witness{}, nil }
func (*witness) add(watchID, string, detail) error { return nil }
func (*witness) remove(watchID)                    {}
func (*witness) close()                            {}
func (*witness) drain() []event                    { return nil }
