package r2

import (
	"cmp"
	"slices"

	"github.com/mca/mca/components/bml"
)

// buildRoute makes a route of links. The quickest carry first frames, and the widest share the rest.
func buildRoute(links []*link) (r bml.Route) {
	if len(links) == 0 {
		return r
	}
	slices.SortStableFunc(links, func(a, b *link) int { return cmp.Compare(b.Traits.Bandwidth, a.Traits.Bandwidth) })
	r.Control = &slices.MinFunc(links, func(a, b *link) int { return cmp.Compare(a.Traits.Latency, b.Traits.Latency) }).Path
	for _, l := range links {
		if l.Traits.Latency == r.Control.Traits.Latency {
			r.First = append(r.First, &l.Path)
		}
	}
	links = links[:min(len(links), bml.MaxStripes)]
	var bandwidth, total float64
	for _, l := range links {
		bandwidth += float64(l.Traits.Bandwidth)
	}
	for _, l := range links {
		// A link that states no bandwidth gets an even share.
		weight := 1 / float64(len(links))
		if l.Traits.Bandwidth > 0 {
			weight = float64(l.Traits.Bandwidth) / bandwidth
		}
		r.Bulk = append(r.Bulk, bml.Share{Path: &l.Path, Weight: weight})
		total += weight
	}
	for i := range r.Bulk {
		r.Bulk[i].Weight /= total
	}
	slices.SortStableFunc(r.Bulk, func(a, b bml.Share) int { return cmp.Compare(b.Weight, a.Weight) })
	return r
}
