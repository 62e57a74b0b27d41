//go:build !linux

package watch

// watchesWholePath is off because kqueue takes a descriptor for each entry of a watched folder,
// and Windows cannot rename the parent of one.
const watchesWholePath = false

// inotifyQueue reports nothing outside Linux, where no event marks the end of a write.
type inotifyQueue struct{}

func newInotifyQueue() (*inotifyQueue, error)           { return &inotifyQueue{}, nil }
func (*inotifyQueue) add(watchID, string, detail) error { return nil }
func (*inotifyQueue) remove(watchID)                    {}
func (*inotifyQueue) close()                            {}
func (*inotifyQueue) drain() []event                    { return nil }
