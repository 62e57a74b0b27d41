package prom_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/prom"
)

var (
	port  = config.New("port", 80, "port to listen on").Fixed()
	path  = config.New("sink_file_path", "", "where to write")
	token = config.New("sink_file_token", "", "lets it write").Secret()
	sinks = framework.NewMany[string]("sink", "keeps records")
	file  = sinks.Component("file", 10, openFile).Params(path, token).Named()
)

func openFile(_ context.Context, h *framework.Host) (string, error) {
	return path.Get(h.Snapshot()), nil
}

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const twoSinks = "[sink.file.a]\npath = 'private.log'\ntoken = 'open-sesame'\n[sink.file.b]\npath = 'b.log'\n"

type monitored struct {
	t         *testing.T
	rt        *framework.Runtime
	collector prometheus.Collector
	settings  string
}

func open(t *testing.T) monitored {
	settings := filepath.Join(t.TempDir(), "a.toml")
	must(t, os.WriteFile(settings, []byte(twoSinks), 0o600))
	opts := framework.Options{Params: []config.Descriptor{port}, Sources: []config.Source{config.File(settings)}, Logger: new(zerolog.Nop())}
	rt, err := framework.Open(t.Context(), opts, file)
	must(t, err)
	t.Cleanup(func() { must(t, rt.Close(context.Background())) })
	return monitored{t, rt, prom.NewCollector(rt), settings}
}

func (m monitored) edit(text string) error {
	must(m.t, os.WriteFile(m.settings, []byte(text), 0o600))
	return m.rt.Reload(m.t.Context())
}

// scrape returns a line for each series, with the values of its labels. The pedantic registry checks them against Describe.
func (m monitored) scrape() []string {
	m.t.Helper()
	registry := prometheus.NewPedanticRegistry()
	must(m.t, registry.Register(m.collector))
	families, err := registry.Gather()
	must(m.t, err)
	var lines []string
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			line := family.GetName()
			for _, label := range metric.GetLabel() {
				line += " " + label.GetValue()
			}
			lines = append(lines, fmt.Sprint(line, " ", metric.GetGauge().GetValue()+metric.GetCounter().GetValue()))
		}
	}
	return lines
}

// want scrapes until the series are there, since the collector gets its events in another goroutine.
func (m monitored) want(series ...string) {
	m.t.Helper()
	tick, giveUp := time.Tick(time.Millisecond), time.After(10*time.Second)
	for _, line := range series {
		for !slices.Contains(m.scrape(), line) {
			select {
			case <-tick:
			case <-giveUp:
				m.t.Fatalf("want %s among:\n%s", line, strings.Join(m.scrape(), "\n"))
			}
		}
	}
}

func (m monitored) wantNo(texts ...string) {
	m.t.Helper()
	scraped := strings.Join(m.scrape(), "\n")
	for _, text := range texts {
		if strings.Contains(scraped, text) {
			m.t.Errorf("want no %s in:\n%s", text, scraped)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestMetricsFollowTheConventions(t *testing.T) {
	problems, err := testutil.CollectAndLint(open(t).collector)
	if err != nil || len(problems) > 0 {
		t.Fatal(problems, err)
	}
}

func TestFailuresAndRecoveries(t *testing.T) {
	m := open(t)
	m.want("mca_health healthy 1", "mca_health degraded 0", "mca_module_state sink/file/a selected 1", "mca_module_failures_total sink/file/a 0")

	cause := errors.New("the disk is full")
	must(t, m.rt.Fail(t.Context(), "sink/file/a", cause))
	m.want("mca_health degraded 1", "mca_health healthy 0", "mca_module_state sink/file/a failed 1", "mca_module_state sink/file/a selected 0")
	m.wantNo("private.log", "open-sesame", "disk")

	must(t, m.rt.Reopen(t.Context(), "sink/file/a"))
	must(t, m.rt.Fail(t.Context(), "sink/file", cause))
	m.want("mca_health down 1", "mca_module_failures_total sink/file/a 2", "mca_module_failures_total sink/file/b 1",
		"mca_module_recoveries_total sink/file/a 1", "mca_module_recoveries_total sink/file/b 0")

	must(t, m.edit("[sink.file.b]\npath = 'b.log'"))
	m.want("mca_health healthy 1", "mca_module_recoveries_total sink/file/b 1")
	m.wantNo("sink/file/a")

	must(t, m.rt.Close(t.Context()))
	m.want("mca_health down 1")
}

func TestReloads(t *testing.T) {
	m := open(t)
	m.want("mca_settings_generation 1", "mca_settings_pending_restart 0", "mca_settings_rejected 0")
	must(t, m.edit(twoSinks+"token = 'new'"))
	must(t, m.edit("port = 81\n"+twoSinks+"token = 'new'"))
	if m.edit("port = 'none'") == nil {
		t.Fatal("the wrong edit was applied")
	}
	const want = `
# HELP mca_reloads_total Changes of the settings that were applied or rejected.
# TYPE mca_reloads_total counter
mca_reloads_total{result="applied"} 2
mca_reloads_total{result="rejected"} 1
# HELP mca_settings_generation 1 at the start, and one more for each change of the values in effect.
# TYPE mca_settings_generation gauge
mca_settings_generation 2
`
	must(t, testutil.CollectAndCompare(m.collector, strings.NewReader(want), "mca_reloads_total", "mca_settings_generation"))
	m.want("mca_settings_pending_restart 1", "mca_settings_rejected 1")
}
