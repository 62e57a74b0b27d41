package framework

import "fmt"

// HealthState says how well a runtime can serve.
type HealthState string

// The states of [Health].
const (
	Healthy  HealthState = "healthy"  // every module that should be open is
	Degraded HealthState = "degraded" // one is not, but a stand-in or the framework's other modules serve
	Down     HealthState = "down"     // a framework that is not optional has no module, or the runtime is closed
)

// Health is a runtime's state for a readiness probe.
type Health struct {
	State HealthState `json:"state"`
	// Reasons has a line for each component that should be serving and is not.
	Reasons []string `json:"reasons"`
}

// Health does not block. An edit that was rejected does not count, since the old modules serve; see [Runtime.Stats].
func (rt *Runtime) Health() Health {
	st := rt.state.Load()
	if st.closed {
		return Health{Down, []string{"the runtime is closed"}}
	}
	health := Health{Healthy, []string{}}
	down := false
	for index, selected := range st.selections {
		if selected.err != nil && !rt.registry.frameworks[index].optional {
			down = true
			if !selected.down {
				health.Reasons = append(health.Reasons, selected.err.Error())
			}
		}
		for _, c := range selected.entries {
			if refused := selected.refusals[c]; refused.outage {
				health.State, health.Reasons = Degraded, append(health.Reasons, fmt.Sprintf("%s %s: %s", c, refused.state, refused.reason))
			}
		}
	}
	if down {
		health.State = Down
	}
	return health
}
