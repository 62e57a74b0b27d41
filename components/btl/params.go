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
}

// Below this size of payload, headers would be most of the traffic.
const smallestPayload = 64

// Check says why a link with these traits cannot be used, or returns nil.
func (t Traits) Check() error {
	if t.MaxSendSize < smallestPayload || min(t.Latency, t.Bandwidth, t.EagerLimit) < 0 {
		return fmt.Errorf("its link has the traits %+v; MaxSendSize must be at least %d, and the others at least 0", t, smallestPayload)
	}
	return nil
}

// Params are the five parameters that every transport has: its exclusivity, and its links' [Traits].
// They do not change once declared, and are safe for concurrent use.
type Params struct {
	exclusivity, latency, bandwidth *config.Param[int]
	eagerLimit, maxSendSize         *config.Param[config.Size]
}

// NewParams declares the parameters of the transport called name.
func NewParams(name string, exclusivity int, defaults Traits) *Params {
	prefix := "btl_" + name + "_"
	number := func(suffix string, def int, help string) *config.Param[int] {
		return config.New(prefix+suffix, def, help).Min(0).Max(1<<31 - 1).Level(5)
	}
	size := func(suffix string, def int, help string) *config.Param[config.Size] {
		return config.New(prefix+suffix, config.Size(def), help).Min(smallestPayload).Max(config.GiB).Level(4)
	}
	return &Params{
		exclusivity: number("exclusivity", exclusivity, "of the transports that reach a peer, only those with the highest value carry its messages"),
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

// Exclusivity reads that parameter.
func (p *Params) Exclusivity(s *config.Snapshot) int { return p.exclusivity.Get(s) }

// Traits reads the other parameters, and lowers both sizes to the largest payload that a link can carry.
func (p *Params) Traits(s *config.Snapshot, largest int) Traits {
	return Traits{
		Latency: p.latency.Get(s), Bandwidth: p.bandwidth.Get(s),
		EagerLimit: min(int(p.eagerLimit.Get(s)), largest), MaxSendSize: min(int(p.maxSendSize.Get(s)), largest),
	}
}
