package collective

import (
	"context"
	"encoding/json"

	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// Framework keeps every Provider. Each group takes the one with the highest priority that suits it.
var Framework = framework.NewMany[Provider]("collective", "move the data of calls that all ranks of a group make").Params(check)

var check = config.New("collective_base_check", true, "report a mismatched collective on every rank; false saves the messages for that, and a wrong call may then hang or give a wrong result").
	Level(4).Live()

// A Provider makes the modules of one component, one for each group. Its methods are safe for concurrent use.
type Provider interface {
	// Offer describes the component under the settings of this moment. It does not block.
	Offer() Offer
	// Open is called on all ranks of a group of two or more together. On all of them it returns a module, or
	// nil if the component does not suit the group. The module outlives the provider, and is never closed.
	Open(ctx context.Context, s Setup) (Module, error)
}

// An Offer is what a rank tells the others about one of its components.
type Offer struct {
	Name string
	// Withdrawn says that the component cannot serve on this rank for now.
	Withdrawn bool
	// Settings has all that the ranks' modules must agree on. Rank 0's reach [Provider.Open] on every rank.
	Settings json.RawMessage
}

// A Setup is what a module is made from. All but the view of the group is the same on all its ranks.
type Setup struct {
	Group *Group
	// Settings is from rank 0's [Offer].
	Settings json.RawMessage
	// Check is collective_base_check. If it is false, a module may leave out the comparison of a call that moves data.
	Check bool

	// all and rest are the components that the ranks share, and those of them with a lower priority.
	all, rest []candidate
}

// onThisHost is a variable so that tests can spread a job over hosts without having any.
var onThisHost = (*rte.Roster).Local

// LocalRanks returns the group's ranks on this host, in order.
func (s Setup) LocalRanks() []int {
	var ranks []int
	for rank := range s.Group.Size() {
		if onThisHost(s.Group.job.roster, s.Group.jobRank(rank)) {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

// A Module runs the collectives of one group on one rank, one at a time.
type Module interface {
	// Run merges the comparisons of all ranks into c, and does the transfer if they agree. A mismatch is
	// not its error, and must leave the module usable. So whatever it does until it knows that the ranks
	// agree must pair with what it does for any other transfer.
	//
	// If c is nil, the ranks are known to agree. Run must not keep its arguments or change t.
	Run(ctx context.Context, t *Transfer, c *Comparison) error
	// Skip stands in for one Run, in which the other ranks then find [Skipped]. It does not wait for them.
	Skip(ctx context.Context) error
}

// A Kind says which way a [Transfer] moves data.
type Kind int

// The kinds, each named after its call. KindBarrier moves no data.
const (
	KindBarrier Kind = iota
	KindBroadcast
	KindGather
	KindScatter
	KindAllGather
	KindAllToAll
	KindReduce
	KindAllReduce
)

// A Transfer is the data of one collective on one rank. The lengths of its buffers have been checked.
type Transfer struct {
	Kind Kind
	Root int
	// Size is the number of bytes in one rank's share, or in one part of an AllToAll.
	Size int
	// Send is what this rank gives, and Recv is where its result belongs. Either is nil if the rank has none.
	// A broadcast has its buffer in Send at the root, and elsewhere in Recv. A rank's own share is not
	// the module's to copy: in a gather it is in Recv already, and Send may be that place. The root of a scatter has no Recv.
	// The two buffers of a reduction are the same or do not overlap.
	Send, Recv []byte
	Reduction  Reduction
}

// Share returns a rank's part of a buffer that has one for each.
func (t *Transfer) Share(whole []byte, rank int) []byte { return whole[rank*t.Size:][:t.Size] }
