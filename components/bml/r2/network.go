package r2

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"github.com/mca/mca/components/bml"
	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/rte"
)

// A network is what the transports reached at the start of a job.
type network struct {
	job        *rte.Roster
	transports []btl.Transport
	paths      [][]bml.Path              // by rank
	misses     []map[btl.Transport]error // by rank: why a transport has no path
}

// wireUp takes the transports through their three steps, in time with the other ranks.
func wireUp(ctx context.Context, job *rte.Roster, transports []btl.Transport, log *zerolog.Logger) (*network, error) {
	mine, deaf := map[string][]byte{}, map[btl.Transport]error{}
	for _, t := range transports {
		address, err := t.Listen(ctx, job)
		if err != nil {
			deaf[t] = err
			log.Warn().Err(err).Msgf("going on without btl/%s", t.Name())
			continue
		}
		mine[t.Name()] = append([]byte{}, address...)
	}
	everyone, err := rte.Exchange(ctx, job, mine)
	if err != nil {
		return nil, err
	}
	for _, t := range transports {
		addresses := make([][]byte, job.Size())
		for rank := range addresses {
			addresses[rank] = everyone[rank][t.Name()]
		}
		if deaf[t] == nil {
			t.Dial(ctx, addresses)
		}
	}
	if _, err := job.Exchange(ctx, nil); err != nil {
		return nil, err
	}
	n := &network{job: job, transports: transports, paths: make([][]bml.Path, job.Size())}
	for rank := range job.Size() {
		misses := map[btl.Transport]error{}
		for _, t := range transports {
			var links []btl.Link
			if _, theirs := everyone[rank][t.Name()]; deaf[t] != nil {
				misses[t] = deaf[t]
			} else if !theirs {
				misses[t] = errors.New("the peer runs without it")
			} else {
				links, misses[t] = t.Links(rank)
			}
			for _, link := range links {
				n.paths[rank] = append(n.paths[rank], bml.Path{Transport: t, Link: link})
			}
		}
		n.misses = append(n.misses, misses)
	}
	return n, nil
}

func (n *network) routes(active []btl.Transport) []bml.Route {
	routes := make([]bml.Route, len(n.paths))
	for rank, paths := range n.paths {
		if routes[rank] = route(paths, active); routes[rank].First == nil {
			routes[rank].Err = n.unreachable(rank)
		}
	}
	return routes
}

// route keeps the active paths of the highest exclusivity, and ranks and weighs them.
func route(paths []bml.Path, active []btl.Transport) bml.Route {
	traits := func(path int) btl.Traits { return paths[path].Link.Traits() }
	var usable []int
	for i, path := range paths {
		if slices.Contains(active, path.Transport) {
			usable = append(usable, i)
		}
	}
	if usable == nil {
		return bml.Route{}
	}
	slices.SortStableFunc(usable, func(a, b int) int {
		return cmp.Or(cmp.Compare(traits(b).Exclusivity, traits(a).Exclusivity), cmp.Compare(traits(b).Bandwidth, traits(a).Bandwidth))
	})
	top := traits(usable[0]).Exclusivity
	usable = slices.DeleteFunc(usable, func(path int) bool { return traits(path).Exclusivity < top })

	var r bml.Route
	quickest := slices.MinFunc(usable, func(a, b int) int { return cmp.Compare(traits(a).Latency, traits(b).Latency) })
	for _, path := range usable {
		if traits(path).Latency == traits(quickest).Latency {
			r.First = append(r.First, path)
		}
	}
	usable = usable[:min(len(usable), bml.MaxStripes)]
	var bandwidth, total float64
	for _, path := range usable {
		bandwidth += float64(traits(path).Bandwidth)
	}
	for _, path := range usable {
		// A path that states no bandwidth gets an even share.
		weight := 1 / float64(len(usable))
		if own := traits(path).Bandwidth; own > 0 {
			weight = float64(own) / bandwidth
		}
		r.Bulk, total = append(r.Bulk, bml.Share{Path: path, Weight: weight, Least: traits(path).EagerLimit}), total+weight
	}
	for i := range r.Bulk {
		r.Bulk[i].Weight /= total
	}
	slices.SortStableFunc(r.Bulk, func(a, b bml.Share) int { return cmp.Compare(b.Weight, a.Weight) })
	return r
}

func (n *network) unreachable(rank int) error {
	var tried []string
	for _, t := range n.transports {
		why := "the btl setting leaves it out"
		if miss := n.misses[rank][t]; miss != nil {
			why = miss.Error()
		}
		tried = append(tried, t.Name()+": "+why)
	}
	return fmt.Errorf("%s cannot reach %s with the transports that the btl setting allows (%s)",
		n.job.Describe(n.job.Rank()), n.job.Describe(rank), strings.Join(tried, "; "))
}
