package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mca/mca/config"
)

func TestGlobFollowsFilesThatComeAndGo(t *testing.T) {
	folder := t.TempDir()
	save(t, filepath.Join(folder, "10-base.toml"), "count = 1\nport = 1\n#"+strings.Repeat("x", 100_000))
	save(t, filepath.Join(folder, "20-site.toml"), "count = 2")
	for _, other := range []string{"30-old.toml.bak", ".40-hidden.toml", "README"} {
		save(t, filepath.Join(folder, other), "not TOML")
	}
	s := open(t, config.Options{Params: params{count, port}, Sources: sources{config.Glob(filepath.Join(folder, "*.toml"))}, Watch: true})
	setting := lookup(t, s.Snapshot(), "count")
	says(t, fmt.Sprint(setting.Value, setting.Source, setting.Shadowed), "2", "20-site.toml:1", "10-base.toml:1")

	save(t, filepath.Join(folder, "30-new.toml"), "count = 3")
	equal(t, s.next(t), `applied: count "2" -> "3"`)
	must(t, os.Truncate(filepath.Join(folder, "30-new.toml"), 0))
	must(t, s.Reload(t.Context()))
	equal(t, count.Get(s.Snapshot()), 3)
	must(t, os.Remove(filepath.Join(folder, "30-new.toml")))
	equal(t, s.next(t), `applied: count "3" -> "2"`)
	save(t, filepath.Join(folder, "20-site.toml"), "count = 'x'")
	says(t, s.next(t), "rejected", "20-site.toml:1")
}

func TestGlobThatMatchesNothing(t *testing.T) {
	folder := t.TempDir()
	expect(t, load(t, params{count}, config.Glob(folder+"/*.toml")), "count", "7")
	expect(t, load(t, params{count}, config.Glob(folder+"/gone/*.toml")), "count", "7|warning|folder does not exist")
	expect(t, load(t, params{count}, config.Glob(folder+"/gone/*.toml").Optional()), "count", "7")
	expect(t, load(t, params{count}, config.Glob(folder+"/*/a.toml")), "", "|error|only its last part")
}

func TestMergeCombinesTablesAndExplainsEachKey(t *testing.T) {
	base := file(t, "app.toml", "[routes.a]\nurl = 'a'\ntoken = '"+secret+"'\n[routes.b]\nurl = 'b'")
	overlay := file(t, "prod.toml", "\n[routes.a]\nurl = 'c'")
	defaults := map[string]route{"d": {URL: "d"}}
	r := load(t, params{config.New("routes", defaults, "").Merge()}, base, overlay, env(`APP_ROUTES={"d": null}`, "APP_ROUTES_B_URL=e"))
	expect(t, r, "routes", `{"a":{"token":"***","url":"c"},"b":{"token":"","url":"e"}}`)
	says(t, fmt.Sprint(lookup(t, r.Snapshot, "routes").Keys), "{a.token /", "app.toml:3} {a.url /", "prod.toml:3} {b.url APP_ROUTES_B_URL}")
	conceals(t, r.Snapshot.Settings())
	equal(t, len(defaults), 1)

	r = load(t, params{config.New("routes", defaults, "")}, base, overlay)
	expect(t, r, "routes", `{"a":{"token":"","url":"c"}}`)
	equal(t, fmt.Sprint(lookup(t, r.Snapshot, "routes").Shadowed[0].Dropped), "[a.token b]")
}

func TestEachBadFieldHasItsOwnMessageAndLine(t *testing.T) {
	r := load(t, params{upstreams, tenants}, file(t, "a.toml",
		"[[upstreams]]\nweight = 'x'\n[[upstreams]]\nurl = 'a'\nwieght = 1\n[app.tenants]\nacme = {bytes = 1}\nglobex = {bytes = 'y'}"))
	equal(t, len(r.Problems), 3)
	says(t, problems(r), `a.toml:2: error: upstreams.0.weight = "x"`, "a.toml:5: error: upstreams.1.wieght", `a.toml:8: error: app_tenants.globex.bytes = "y"`)
}

func TestAVariableSetsOnePart(t *testing.T) {
	labels := config.New("labels", map[string]string{}, "")
	declared := params{upstreams, labels, tenants, upstream}
	base := file(t, "a.toml", "labels = {'app.name' = 'a'}\n[[upstreams]]\nurl = 'a'\n[app.tenants.Big-Co]\nbytes = 1")
	for variable, outcome := range map[string][2]string{
		"UPSTREAMS_0_MAX_WAIT=1s":    {"upstreams", `[{"extra":null,"labels":[],"max_wait":"1s","url":"a","weight":null}]`},
		"UPSTREAM__WEIGHT=2":         {"upstream", `{"extra":null,"labels":[],"max_wait":"0s","url":"local","weight":2}`},
		"APP_TENANTS_BIG_CO_BYTES=2": {"app_tenants", `{"Big-Co":{"bytes":2}}`},
		"LABELS_APP_NAME=b":          {"labels", `{"app.name":"b"}`},
		"LABELS_TEAM=b":              {"labels", `{"app.name":"a","team":"b"}`},
		"LABELS=a=1, b = x=y":        {"labels", `{"a":"1","b":"x=y"}`},
		"LABELS=a=1,b":               {"", "|error|pairs"},
		"UPSTREAMS_1_URL=b":          {"", "|error|has no item 1"},
		"UPSTREAMS_0_WEIGHT=x":       {"", `|error|APP_UPSTREAMS_0_WEIGHT: |upstreams.0.weight = "x"`},
		"APP_TENANTS_BIGG_BYTES=2":   {"", "|error|has no key"},
	} {
		t.Run(variable, func(t *testing.T) { expect(t, load(t, declared, base, env("APP_"+variable)), outcome[0], outcome[1]) })
	}
	expect(t, load(t, declared, env("APP_LABELS_TEAM=b"), base), "labels", `{"app.name":"a"}`)
}

func TestExpand(t *testing.T) {
	t.Setenv("EXPAND_HOST", "a\"\ncount = 1")
	t.Setenv("EXPAND_EMPTY", "")
	for text, outcome := range map[string]string{
		"${EXPAND_HOST}":                       "a\"\ncount = 1",
		"${EXPAND_UNSET:-b}${EXPAND_EMPTY:-c}": "bc",
		"[${EXPAND_EMPTY}] $$1 $${x} 5$":       "[] $1 ${x} 5$",
		"${EXPAND_UNSET}":                      "|error|a.toml:1|EXPAND_UNSET",
		"${EXPAND_HOST":                        "|error|neither",
		"${EXPAND_HOST:?x}":                    "|error|neither",
	} {
		t.Run(text, func(t *testing.T) {
			expect(t, load(t, params{label}, file(t, "a.toml", "label = '"+text+"'").Expand()), "label", outcome)
		})
	}
	r := load(t, params{token}, file(t, "a.toml", "token = 'pa$"+secret+"'").Expand())
	says(t, problems(r), "$$")
	conceals(t, r)
}

func TestDotEnv(t *testing.T) {
	t.Setenv("DOTENV_HOST", "db")
	for text, outcome := range map[string]string{
		"\ufeff# a comment\r\nexport APP_LABEL=\"a b\" # why\r\nOTHER=1\r\n": "a b",
		"NAME=x\nAPP_LABEL=${DOTENV_HOST}/${NAME}":                           "db/x",
		"APP_LABEL='$HOME'":                       "$HOME",
		"APP_LABEL=${DOTENV_UNSET}":               "|error|.env:1|DOTENV_UNSET",
		"\nAPP_COUNT=x":                           `|error|.env:2|APP_COUNT = "x"`,
		"APP_LABEL=a\nAPP_TOKEN " + secret + "\n": "|error|.env:2|NAME=value",
		"APP_LABEL=\"a\nAPP_TOKEN=" + secret:      "|error|quote",
	} {
		r := load(t, params{label, count}, config.DotEnv("APP_", save(t, filepath.Join(t.TempDir(), ".env"), text)))
		expect(t, r, "label", outcome)
		conceals(t, r)
	}
}

func TestStandardSourcesTakeLayers(t *testing.T) {
	t.Setenv("EXPAND_PORT", "5")
	folder := t.TempDir()
	r := config.Load(t.Context(), config.Options{Params: params{count, port, label}, Standard: config.Standard{
		Prefix: "APP_", Args: []string{}, Environ: []string{"APP_COUNT=", "APP_LABEL=variable"}, SystemFolder: folder,
		Files:  []string{save(t, filepath.Join(folder, "app.toml"), "port = '${EXPAND_PORT}'\ncount = 1")},
		Layers: sources{config.DotEnv("APP_", save(t, filepath.Join(folder, ".env"), "APP_COUNT=2\nAPP_LABEL=file"))},
		Expand: true, SkipEmpty: true,
	}})
	equal(t, fmt.Sprint(r.Problems, r.Snapshot), `[] {count="2" label="variable" port="5"}`)
}

func FuzzLayers(f *testing.F) {
	for _, seed := range []string{"a=1,b=2", "${A:-b}$$", "APP_LABEL=\"a\\n${B}\"\nexport APP_LABELS_A=1", "APP_UPSTREAMS_0_URL=1", "${"} {
		f.Add(seed)
	}
	declared := params{label, upstreams, config.New("labels", map[string]string{}, "")}
	f.Fuzz(func(t *testing.T, text string) {
		for _, from := range (sources{
			env(text, "APP_LABELS="+text), env("APP_LABEL=" + text).Expand(), config.DotEnv("APP_", save(t, filepath.Join(t.TempDir(), ".env"), text)),
		}) {
			if got := problems(load(t, declared, from)); strings.Contains(got, "panic") && !strings.Contains(text, "panic") {
				t.Error(got)
			}
		}
		// Doubling every dollar sign gives the text back.
		plain := loadText(t, label, text)
		if doubled := load(t, declared, env("APP_LABEL="+strings.ReplaceAll(text, "$", "$$")).Expand()); plain.Err() == nil && len(text) < 1000 {
			equal(t, label.Get(doubled.Snapshot), label.Get(plain.Snapshot))
		}
	})
}
