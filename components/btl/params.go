package btl

import "github.com/mca/mca/config"

// Params are the five parameters that every transport has, one for each of its [Traits].
// They do not change once declared, and are safe for concurrent use.
type Params struct {
	exclusivity, latency, bandwidth *config.Param[int]
	eagerLimit, maxSendSize         *config.Param[config.Size]
}

// NewParams declares the parameters of the transport called name.
func NewParams(name string, defaults Traits) *Params {
	// Below this, headers would be most of the traffic.
	const smallestPayload = 64
	prefix := "btl_" + name + "_"
	number := func(suffix string, def int, help string) *config.Param[int] {
		return config.New(prefix+suffix, def, help).Min(0).Max(1<<31 - 1).Level(5)
	}
	size := func(suffix string, def int, help string) *config.Param[config.Size] {
		return config.New(prefix+suffix, config.Size(def), help).Min(smallestPayload).Max(config.GiB).Level(4)
	}
	return &Params{
		exclusivity: number("exclusivity", defaults.Exclusivity, "of the transports that reach a peer, only those with the highest value carry its messages"),
		latency:     number("latency", defaults.Latency, "microseconds, as a rank: the transports with the lowest carry small messages"),
		bandwidth:   number("bandwidth", defaults.Bandwidth, "Mbit/s, as a weight: this transport's share of a large message"),
		eagerLimit:  size("eager_limit", defaults.EagerLimit, "largest message that is sent without waiting for its receive"),
		maxSendSize: size("max_send_size", defaults.MaxSendSize, "size of the fragments in which a larger message is copied"),
	}
}

// Descriptors returns the parameters, for the component's declaration.
func (p *Params) Descriptors() []config.Descriptor {
	return []config.Descriptor{p.exclusivity, p.latency, p.bandwidth, p.eagerLimit, p.maxSendSize}
}

// Traits reads the parameters, and lowers both sizes to the largest payload that a link can carry.
func (p *Params) Traits(s *config.Snapshot, largest int) Traits {
	return Traits{
		Exclusivity: p.exclusivity.Get(s), Latency: p.latency.Get(s), Bandwidth: p.bandwidth.Get(s),
		EagerLimit: min(int(p.eagerLimit.Get(s)), largest), MaxSendSize: min(int(p.maxSendSize.Get(s)), largest),
	}
}
