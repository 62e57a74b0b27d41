// Package tuned is the collective component that works by messages, and so suits every group. It has
// several of the known algorithms for each call, and picks one by the size of the data and the number of ranks.
//
// A small call goes by recursive doubling, with its comparison in the same messages. Any other begins with
// those rounds alone, since ranks that disagree on the size would pick algorithms that do not pair.
package tuned

import (
	"context"
	"encoding/json"

	"github.com/mca/mca/components/collective"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// The algorithms, as the settings name them.
const (
	auto                   = "auto"
	recursiveDoubling      = "recursive_doubling"
	binomial               = "binomial"
	bruck                  = "bruck"
	ring                   = "ring"
	pairwise               = "pairwise"
	scatterAllGather       = "scatter_allgather"
	reduceScatterAllGather = "reduce_scatter_allgather"
)

func algorithmParam(call string, choices ...string) *config.Param[string] {
	return config.New("collective_tuned_"+call+"_algorithm", auto, "the algorithm of every "+call+"; auto picks one by size and number of ranks").
		Choices(append([]string{auto, recursiveDoubling}, choices...)...).Level(5)
}

const (
	defaultSmallSize = 48 * config.KiB
	defaultBlockSize = 32 * config.KiB
)

var (
	broadcastAlgorithm = algorithmParam("broadcast", binomial, scatterAllGather)
	gatherAlgorithm    = algorithmParam("gather", binomial)
	scatterAlgorithm   = algorithmParam("scatter", binomial)
	allGatherAlgorithm = algorithmParam("allgather", bruck, ring)
	allToAllAlgorithm  = algorithmParam("alltoall", bruck, pairwise)
	reduceAlgorithm    = algorithmParam("reduce", binomial)
	allReduceAlgorithm = algorithmParam("allreduce", binomial, reduceScatterAllGather, ring)

	smallSize = config.New("collective_tuned_small_size", defaultSmallSize, "auto picks recursive doubling if its messages hold at most this much data").
			Max(config.GiB).Level(5)
	blockSize = config.New("collective_tuned_block_size", defaultBlockSize, "auto picks an algorithm with a step for each rank if each step moves at least this much").
			Max(config.GiB).Level(5)
)

// Component is collective/tuned.
var Component = collective.Framework.Component("tuned", 30, open).
	Params(broadcastAlgorithm, gatherAlgorithm, scatterAlgorithm, allGatherAlgorithm, allToAllAlgorithm, reduceAlgorithm, allReduceAlgorithm).
	Params(smallSize, blockSize).
	Version("1.0.0").
	CheckpointReady()

type settings struct {
	// Forced has the algorithm for each kind of transfer, unless that is auto.
	Forced               [collective.KindAllReduce + 1]string
	SmallSize, BlockSize int
}

type provider struct{ settings json.RawMessage }

func open(_ context.Context, h *framework.Host) (collective.Provider, error) {
	now := h.Snapshot()
	s := settings{SmallSize: int(smallSize.Get(now)), BlockSize: int(blockSize.Get(now))}
	for kind, param := range map[collective.Kind]*config.Param[string]{
		collective.KindBroadcast: broadcastAlgorithm, collective.KindGather: gatherAlgorithm, collective.KindScatter: scatterAlgorithm,
		collective.KindAllGather: allGatherAlgorithm, collective.KindAllToAll: allToAllAlgorithm,
		collective.KindReduce: reduceAlgorithm, collective.KindAllReduce: allReduceAlgorithm,
	} {
		if name := param.Get(now); name != auto {
			s.Forced[kind] = name
		}
	}
	encoded, err := json.Marshal(s)
	return provider{encoded}, err
}

func (p provider) Offer() collective.Offer {
	return collective.Offer{Name: "tuned", Settings: p.settings}
}

func (provider) Open(_ context.Context, s collective.Setup) (collective.Module, error) {
	m := newModule(s.Group, s.Check)
	return m, json.Unmarshal(s.Settings, &m.settings)
}

// OrDefault takes the result of opening a module, and gives g one of this component, with its default
// settings, in place of none. It is for components that leave some of their work to another.
func OrDefault(m collective.Module, g *collective.Group) collective.Module {
	if m != nil {
		return m
	}
	return newModule(g, true)
}
