package main

import "github.com/mca/mca/components/pml"

// transportLog lists the transports that in turn carried the messages to a rank.
type transportLog struct {
	rank  int
	names []string
	begun []uint64 // messages on each path, at the last call of record
}

// record must follow every send: two totals taken further apart do not tell which grew first.
func (l *transportLog) record(stats pml.Stats) {
	if l.begun == nil {
		l.begun = make([]uint64, len(stats.Paths))
	}
	for i, path := range stats.Paths {
		begun := path.Eager + path.Rendezvous + path.SingleCopy
		if path.Rank != l.rank || begun == l.begun[i] {
			continue
		}
		l.begun[i] = begun
		if len(l.names) == 0 || l.names[len(l.names)-1] != path.Transport {
			l.names = append(l.names, path.Transport)
		}
	}
}
