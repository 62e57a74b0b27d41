// Package group numbers some of a job's processes, its ranks, from 0, and keeps their messages apart
// from those of other groups. Point-to-point calls and collectives are both built on it.
package group

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"github.com/mca/mca/components/internal/profile"
	"github.com/mca/mca/components/pml"
)

// A Group is one rank's view of a group. It never changes, and only SendRecv blocks.
type Group struct {
	// Messenger takes the envelopes that [Group.Envelope] makes.
	Messenger pml.Messenger
	// Profile is shared by all the groups of a rank. It is nil unless calls are to be timed.
	Profile *profile.Recorder
	// Losses is shared too. It is nil unless the job goes on after a loss.
	Losses *Losses

	context uint64
	rank    int
	// jobRanks has the job's rank for each of the group's, and groupRanks is its inverse.
	jobRanks, groupRanks []int
}

// jobContext is that of the group of all ranks. The other low numbers are free for components.
const jobContext = 0

// All returns the group of all the ranks of a job.
func All(messenger pml.Messenger, rank, size int) *Group {
	ranks := make([]int, size)
	for i := range ranks {
		ranks[i] = i
	}
	return &Group{Messenger: messenger, context: jobContext, rank: rank, jobRanks: ranks, groupRanks: ranks}
}

// Subgroup returns the group of some of g's ranks, this one among them, in the given order.
// It is identified by its color and by the number of the split of g that made it, from 1.
func (g *Group) Subgroup(split uint64, color int, ranks []int) *Group {
	sub := &Group{Messenger: g.Messenger, Profile: g.Profile, Losses: g.Losses, context: childContext(g.context, split, color), groupRanks: make([]int, len(g.groupRanks))}
	for i, rank := range ranks {
		sub.jobRanks = append(sub.jobRanks, g.jobRanks[rank])
		sub.groupRanks[g.jobRanks[rank]] = i
	}
	sub.rank = sub.FromJobRank(g.jobRanks[g.rank])
	return sub
}

// childContext needs no agreement between ranks, and is the same in every run of a program.
// Its top bits are 01, which keeps it from the low numbers and from pml.AnyContext.
func childContext(parent, split uint64, color int) uint64 {
	var origin []byte
	for _, field := range []uint64{parent, split, uint64(color)} {
		origin = binary.LittleEndian.AppendUint64(origin, field)
	}
	sum := sha256.Sum256(origin)
	return binary.LittleEndian.Uint64(sum[:])>>2 | 1<<62
}

// Rank returns this rank's number in the group.
func (g *Group) Rank() int { return g.rank }

// Size returns the number of ranks in the group.
func (g *Group) Size() int { return len(g.jobRanks) }

// NoSuchRank returns the error for a rank that is out of range.
func (g *Group) NoSuchRank(rank int) error {
	return fmt.Errorf("there is no rank %d in a group of %d", rank, g.Size())
}

// Envelope addresses a rank of the group, or pml.AnySource.
func (g *Group) Envelope(rank, tag int) pml.Envelope {
	if uint(rank) < uint(len(g.jobRanks)) {
		rank = g.jobRanks[rank]
	}
	return pml.Envelope{Context: g.context, Rank: rank, Tag: tag}
}

// FromJobRank returns the group's number for a member, given its number in the whole job.
func (g *Group) FromJobRank(rank int) int {
	if uint(rank) < uint(len(g.groupRanks)) {
		return g.groupRanks[rank]
	}
	return rank
}

// SendRecv sends and receives at once, and says how each half ended. Neither buffer is in use afterwards.
func (g *Group) SendRecv(ctx context.Context, to pml.Envelope, data []byte, from pml.Envelope, buf []byte) (status pml.Status, sendErr, recvErr error) {
	receive, err := g.Messenger.StartRecv(ctx, from, buf)
	if err != nil {
		return status, err, err
	}
	// The send is the blocking half, because only a blocking send can be canceled.
	sendErr = g.Messenger.Send(ctx, to, data, pml.Standard)
	recvErr = sendErr
	if sendErr == nil {
		status, recvErr = receive.Wait(ctx)
	}
	if recvErr != nil && !receive.Cancel() {
		status, recvErr = receive.Finish()
	}
	receive.Free()
	return status, sendErr, recvErr
}
