// Package prom gives a runtime's modules, reloads and health to Prometheus:
//
//	prometheus.MustRegister(prom.NewCollector(rt))
//	mux.Handle("GET /metrics", promhttp.Handler())
//
// The labels hold only fixed words and the names of modules, such as sink/file/audit. They never hold a
// setting's value or an error's text. For several runtimes in one registry, give each a label of its own
// with [prometheus.WrapRegistererWith].
//
// The package is a Go module of its own, so that other programs do not depend on the Prometheus client.
package prom

import (
	"maps"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

var (
	health           = describe("mca_health", "1 for the runtime's health, and 0 for the other states.", "state")
	moduleState      = describe("mca_module_state", "1 for the state that a component or instance is in, and 0 for the others.", "module", "state")
	moduleFailures   = describe("mca_module_failures_total", "Times that a running module has failed.", "module")
	moduleRecoveries = describe("mca_module_recoveries_total", "Times that a module has opened after being down.", "module")
	reloads          = describe("mca_reloads_total", "Changes of the settings that were applied or rejected.", "result")
	sourcesRejected  = describe("mca_settings_rejected", "1 while the sources are rejected as they stand, and older values serve.")
	generation       = describe("mca_settings_generation", "1 at the start, and one more for each change of the values in effect.")
	pendingRestart   = describe("mca_settings_pending_restart", "Settings whose edits wait for a restart.")
)

var (
	healthStates = []framework.HealthState{framework.Healthy, framework.Degraded, framework.Down}
	moduleStates = []framework.State{
		framework.Selected, framework.Outranked, framework.Declined, framework.Excluded, framework.Failed, framework.Untried,
	}
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

type collector struct {
	rt *framework.Runtime

	mu      sync.Mutex
	outages map[string]outages // by module
}

type outages struct{ failures, recoveries float64 }

// NewCollector returns a collector that counts failures and recoveries from this call on, until the runtime
// closes; so call it once, right after [framework.Open]. A scrape does not wait for a reload, and works
// on a closed runtime too.
func NewCollector(rt *framework.Runtime) prometheus.Collector {
	c := &collector{rt: rt, outages: map[string]outages{}}
	rt.Subscribe(c.count)
	return c
}

func (c *collector) count(event config.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, change := range event.Modules {
		counts := c.outages[change.Module]
		switch change.Change {
		case "failed":
			counts.failures++
		case "recovered":
			counts.recoveries++
		default:
			continue
		}
		c.outages[change.Module] = counts
	}
}

func (c *collector) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		health, moduleState, moduleFailures, moduleRecoveries, reloads, sourcesRejected, generation, pendingRestart,
	} {
		descs <- desc
	}
}

func (c *collector) Collect(metrics chan<- prometheus.Metric) {
	current := c.rt.Health().State
	for _, state := range healthStates {
		metrics <- gauge(health, oneIf(state == current), string(state))
	}
	c.collectModules(metrics)
	c.collectSettings(metrics)
}

func (c *collector) collectModules(metrics chan<- prometheus.Metric) {
	statuses, counts := c.modules()
	for _, status := range statuses {
		module := status.Name()
		for _, state := range moduleStates {
			metrics <- gauge(moduleState, oneIf(state == status.State), module, string(state))
		}
		metrics <- counter(moduleFailures, counts[module].failures, module)
		metrics <- counter(moduleRecoveries, counts[module].recoveries, module)
	}
}

// modules returns the states with a copy of the counts, and forgets those of instances that have gone.
func (c *collector) modules() ([]framework.Status, map[string]outages) {
	c.mu.Lock()
	defer c.mu.Unlock()
	statuses, counts := c.rt.Components(), map[string]outages{}
	for _, status := range statuses {
		counts[status.Name()] = c.outages[status.Name()]
	}
	c.outages = maps.Clone(counts)
	return statuses, counts
}

func (c *collector) collectSettings(metrics chan<- prometheus.Metric) {
	stats := c.rt.Stats()
	metrics <- counter(reloads, float64(stats.Applied), "applied")
	metrics <- counter(reloads, float64(stats.Rejected), "rejected")
	metrics <- gauge(sourcesRejected, oneIf(stats.Err != nil))
	metrics <- gauge(generation, float64(stats.Generation))

	var pending float64
	for _, setting := range c.rt.Snapshot().Settings() {
		pending += oneIf(setting.Pending != nil)
	}
	metrics <- gauge(pendingRestart, pending)
}

func gauge(desc *prometheus.Desc, value float64, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

func counter(desc *prometheus.Desc, value float64, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.CounterValue, value, labels...)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
