package btl

import (
	"fmt"

	"github.com/mca/mca/config"
)

// Traits are what routing and the choice of a protocol go by.
type Traits struct {
	// Latency ranks the links in use to one peer: the lowest carry the first frame of each message.
	Latency int
	// Bandwidth weighs a link's share of a large message. With 0 it gets an even share.
	Bandwidth int
	// EagerLimit is the largest payload of a message's first frame, and MaxSendSize that of a later one.
	EagerLimit, MaxSendSize int
	// The last two are for a link with a [Memory], whose copies are a kind of remote direct memory access.
	// MinRDMASize is the smallest message to copy that way. MaxRDMASize is the most that one Read or
	// Write is given, where 0 means 1 MiB.
	MinRDMASize, MaxRDMASize int
}

// Below this size of payload, headers would be most of the traffic.
const smallestPayload = 64

// Check says why a link with these traits cannot be used, or returns nil.
func (t Traits) Check() error {
	if t.MaxSendSize < smallestPayload || min(t.Latency, t.Bandwidth, t.EagerLimit, t.MinRDMASize, t.MaxRDMASize) < 0 {
		return fmt.Errorf("its link has the traits %+v; MaxSendSize must be at least %d, and the others at least 0", t, smallestPayload)
	}
	return nil
}

// Params are the parameters that transports have in common: the exclusivity, and the links' [Traits].
// They do not change once declared, and are safe for concurrent use.
type Params struct {
	exclusivity, latency, bandwidth *config.Param[int]
	eagerLimit, maxSendSize         *config.Param[config.Size]
	minRDMASize, maxRDMASize        *config.Param[config.Size] // nil for a transport without RDMA
}

// NewParams declares the parameters of the transport called name. The two limits on RDMA are among
// them if the defaults have a MaxRDMASize.
func NewParams(name string, exclusivity int, defaults Traits) *Params {
	prefix := "btl_" + name + "_"
	number := func(suffix string, def int, help string) *config.Param[int] {
		return config.New(prefix+suffix, def, help).Min(0).Max(1<<31 - 1).Level(5)
	}
	size := func(suffix string, def int, help string) *config.Param[config.Size] {
		return config.New(prefix+suffix, config.Size(def), help).Min(smallestPayload).Max(config.GiB).Level(4)
	}
	p := &Params{
		exclusivity: number("exclusivity", exclusivity, "of the transports that reach a peer, only those with the highest value carry its messages"),
		latency:     number("latency", defaults.Latency, "microseconds, as a rank: the transports with the lowest carry small messages"),
		bandwidth:   number("bandwidth", defaults.Bandwidth, "Mbit/s, as a weight: this transport's share of a large message"),
		eagerLimit:  size("eager_limit", defaults.EagerLimit, "largest message that is sent without waiting for its receive"),
		maxSendSize: size("max_send_size", defaults.MaxSendSize, "size of the fragments in which a larger message is copied"),
	}
	if defaults.MaxRDMASize > 0 {
		p.minRDMASize = config.New(prefix+"min_rdma_size", config.Size(defaults.MinRDMASize),
			"smallest message that is copied straight between the processes; a smaller one goes in fragments").Max(config.GiB).Level(4)
		// A rank does nothing else during one copy, so it must stay short.
		p.maxRDMASize = config.New(prefix+"max_rdma_size", config.Size(defaults.MaxRDMASize),
			"size of the chunks in which a message is copied straight between the processes, and locked in RAM").
			Min(smallestPayload).Max(max(16*config.MiB, config.Size(defaults.MaxRDMASize))).Level(4)
	}
	return p
}

// Descriptors returns the parameters, for the component's declaration.
func (p *Params) Descriptors() []config.Descriptor {
	all := []config.Descriptor{p.exclusivity, p.latency, p.bandwidth, p.eagerLimit, p.maxSendSize}
	if p.maxRDMASize != nil {
		all = append(all, p.minRDMASize, p.maxRDMASize)
	}
	return all
}

// Exclusivity reads that parameter.
func (p *Params) Exclusivity(s *config.Snapshot) int { return p.exclusivity.Get(s) }

// Traits reads the other parameters, and lowers the sizes of frames to the largest payload that a link can carry.
func (p *Params) Traits(s *config.Snapshot, largest int) Traits {
	traits := Traits{
		Latency: p.latency.Get(s), Bandwidth: p.bandwidth.Get(s),
		EagerLimit: min(int(p.eagerLimit.Get(s)), largest), MaxSendSize: min(int(p.maxSendSize.Get(s)), largest),
	}
	if p.maxRDMASize != nil {
		traits.MinRDMASize, traits.MaxRDMASize = int(p.minRDMASize.Get(s)), int(p.maxRDMASize.Get(s))
	}
	return traits
}
