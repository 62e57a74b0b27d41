package config_test

import (
	"testing"
	"time"

	"github.com/mca/mca/config"
)

type server struct {
	URL     string
	MaxWait time.Duration
	Weight  *int
	Tags    []string `json:"labels"`
	Extra   any
}

type (
	Retry struct{ Tries, Pause int }
	Quota struct{ Bytes config.Size }
	plan  struct {
		Retry
		*Quota
		Backup *Retry
		Limits map[string]int
		Note   any
	}
)

var (
	upstream  = config.New("upstream", server{URL: "local"}, "")
	upstreams = config.New("upstreams", []server{}, "")
	tenants   = config.New("app_tenants", map[string]Quota{"old": {1}}, "")
)

func TestTablesAreTakenWhole(t *testing.T) {
	r := load(t, params{tenants, upstreams}, file(t, "a.toml", `
[app.tenants.Acme]
bytes = "2k"
[app.tenants."b.org"]
BYTES = 1
[[upstreams]]
url = "a"
max-wait = "2s"
[[upstreams]]
labels = "x, y"
weight = 3
`))
	expect(t, r, "app_tenants", `{"Acme":{"bytes":2048},"b.org":{"bytes":1}}`)
	got := upstreams.Get(r.Snapshot)
	equal(t, got[0].MaxWait, 2*time.Second)
	equal(t, got[1].Tags[1], "y")
	equal(t, *got[1].Weight, 3)
}

func TestStructuredJSON(t *testing.T) {
	for text, outcome := range map[string]string{
		`{"weight": null, "extra": null}`: `{"extra":null,"labels":[],"max_wait":"0s","url":"local","weight":null}`,
		`{"extra": {"a": [1, null]}}`:     `{"extra":{"a":[1,null]},"labels":[],"max_wait":"0s","url":"local","weight":null}`,
		`{"uri": "a"}`:                    "|error|upstream.uri is an unknown field; did you mean url?",
		`{"url": "a", "URL": "b"}`:        "|error|sets the same field",
		`{"max_wait": 5}`:                 "|error|no unit",
		`{"weight": 1.5}`:                 "|error|whole",
		`{"url": null}`:                   "|error|has no value",
		`{"labels": [null]}`:              "|error|has no value",
		`null`:                            "|error|has no value",
		`[1]`:                             "|error|wrong shape|url: string",
		`{} {}`:                           "|error|JSON",
		``:                                "|error|JSON",
	} {
		t.Run(text, func(t *testing.T) { expect(t, loadText(t, upstream, text), "upstream", outcome) })
	}
	expect(t, loadText(t, tenants, `{"a": null}`), "", "|error|has no value")
	expect(t, loadText(t, upstreams, `[null]`), "", "|error|has no value")
	expect(t, load(t, params{upstreams}, env("APP_upstreams_0_url=a")), "upstreams", "|error|has no item 0")
}

func TestDefaultsFillGapsAndStayUntouched(t *testing.T) {
	def := plan{Retry{1, 2}, &Quota{3}, &Retry{4, 5}, map[string]int{"a": 6}, 7}
	p := config.New("plan", def, "")
	r := loadText(t, p, `{"tries": 10, "bytes": 30, "backup": {"tries": 40}, "limits": {"b": 60}, "note": "x"}`)
	expect(t, r, "plan", `{"backup":{"pause":5,"tries":40},"bytes":30,"limits":{"b":60},"note":"x","pause":2,"tries":10}`)
	equal(t, *def.Quota, Quota{3})
	equal(t, *def.Backup, Retry{4, 5})
	equal(t, len(def.Limits), 1)

	empty := config.New("plan", plan{}, "")
	expect(t, loadText(t, empty, `{"bytes": "1k"}`), "plan", `{"backup":null,"bytes":1024,"limits":{},"note":null,"pause":0,"tries":0}`)
	settles(t, empty, empty.Info().Default)
}

func TestNullClearsAPointer(t *testing.T) {
	p := config.New("p", server{Weight: new(1), Extra: 2}, "")
	got := p.Get(loadText(t, p, `{"weight": null, "extra": null}`).Snapshot)
	equal(t, got.Weight, nil)
	equal(t, got.Extra, nil)
	backup := config.New("p", plan{Backup: &Retry{1, 2}}, "")
	equal(t, backup.Get(loadText(t, backup, `{"backup": null}`).Snapshot).Backup, nil)
}
