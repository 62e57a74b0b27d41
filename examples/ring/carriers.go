package main

import "github.com/mca/mca/components/pml"

// carriers lists the transports that in turn carried the messages to a rank.
type carriers struct {
	rank  int
	names []string
	begun []uint64 // messages on each path, at the last note
}

// note must follow every send: two totals taken further apart do not tell which grew first.
func (c *carriers) note(stats pml.Stats) {
	if c.begun == nil {
		c.begun = make([]uint64, len(stats.Paths))
	}
	for i, path := range stats.Paths {
		begun := path.Eager + path.Rendezvous + path.SingleCopy
		if path.Rank != c.rank || begun == c.begun[i] {
			continue
		}
		c.begun[i] = begun
		if len(c.names) == 0 || c.names[len(c.names)-1] != path.Transport {
			c.names = append(c.names, path.Transport)
		}
	}
}
