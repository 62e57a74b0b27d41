package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mca/mca/config"
)

func numbered(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func refused(t *testing.T, from config.Source, words ...string) {
	t.Helper()
	err := fmt.Sprint(load(t, params{label, hosts, upstream, token}, from).Err())
	says(t, err, words...)
	if len(err) > 600 {
		t.Errorf("a message of %d bytes: %.600s", len(err), err)
	}
}

func TestLimits(t *testing.T) {
	huge, many := strings.Repeat("x", 1<<20), numbered(300_000, "k%d = 1\n")
	deep := func(start, end string) string { return strings.Repeat(start, 40) + "1" + strings.Repeat(end, 40) }
	for _, c := range [][3]string{
		{"a.toml", "hosts = " + strings.Repeat("[", 1_000_000), "32"},
		{"a.toml", strings.Repeat("a.", 100_000) + "a = 1", "32"},
		{"a.toml", many, "10,000"},
		{"a.conf", many, "10,000"},
		{"a.toml", "label = '" + huge + "'", "64 KiB"},
		{"a.conf", "label = " + huge, "64 KiB"},
		{"a.conf", strings.Repeat(huge, 8) + "x", "8 MiB"},
		{"a.json", `{"hosts": ["` + huge + `"]}`, "64 KiB"},
		{"a.json", `{"hosts": [` + strings.Repeat(`["a",1],`, 20_000) + `1]}`, "64 KiB"},
		{"a.json", deep(`{"a":`, "}"), "32"},
		{"a.json", `{"upstream": {"extra": ` + deep("[", "]") + "}}", "32"},
		{"a.json", "{" + numbered(10_001, `"k%d": 1,`) + `"z": 1}`, "10,000"},
	} {
		from := file(t, c[0], c[1])
		if c[0] == "a.json" {
			from = from.Parser(jsonParser)
		}
		refused(t, from, c[0], "limit of "+c[2])
	}
	refused(t, env("APP_token="+huge), "64 KiB")
	refused(t, env(`APP_upstream={"extra": `+deep("[", "]")+"}"), "limit of 32")
	wide := map[string]int{}
	for i := range 10_001 {
		wide[fmt.Sprint(i)] = i
	}
	refused(t, config.Provider("far", &remote{tree: table{"upstream": table{"extra": wide}}}), "limit of 10,000")
	refused(t, config.Provider("far", &remote{tree: table{"hosts": make([]string, 70_000)}}), "64 KiB")
	refused(t, config.Provider("far", &remote{tree: table{"x": strings.Repeat(huge, 8)}}).Parser(jsonParser), "8 MiB")
	refused(t, config.File(t.TempDir()), "folder")
}

func TestTooManyKeysNeverReachAParser(t *testing.T) {
	for text, reaches := range map[string]bool{
		numbered(10_001, "k%d: 1\n"):                                false,
		numbered(20_001, "k%d:\r\n"):                                false,
		"{" + numbered(10_001, "k%d: 1, ") + "}":                    false,
		"a: |\n  b\n" + numbered(10_001, "'k%d': it's\n"):           false,
		numbered(10_000, "t%d:\n  k: http://a:80 # b: c\n"):         true,
		numbered(6000, `k%d: "a: \"b: c"`+"\n"):                     true,
		numbered(5000, "- k%d: >-\n    a: b\n\n    c: d\n  l: 1\n"): true,
	} {
		var reached bool
		r := load(t, params{count}, file(t, "a.yaml", text).Parser(parser(func([]byte) (table, error) {
			reached = true
			return table{}, nil
		})))
		if reached != reaches || !reaches && !strings.Contains(problems(r), "limit of 10,000") {
			t.Errorf("%.40q: parsed %v, with the problems %q", text, reached, problems(r))
		}
	}
}

func TestLargeInputsBelowTheLimits(t *testing.T) {
	r := load(t, params{count}, file(t, "a.conf", numbered(10_000, "count = %d\n")))
	expect(t, r, "count", "9999|warning")
	r = config.Load(t.Context(), config.Options{Params: everyType, Strict: true, Sources: sources{file(t, "a.conf", numbered(10_000, "host%d = 1\n"))}})
	equal(t, r.Unknown, 10_000)
	says(t, r.Err().Error(), "and 9980 more")

	list := numbered(10_000, "n%d,")
	equal(t, len(hosts.Get(loadText(t, hosts, list).Snapshot)), 10_000)
	for _, p := range (params{store, address, sizes, access, upstream}) {
		equal(t, len(loadText(t, p, list).Err().Error()) < 1000, true)
	}
}

// BenchmarkLoad should take ten times as long for ten times the input.
func BenchmarkLoad(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		for name, text := range map[string]string{
			"repeats": numbered(n, "count = %d\n"), "unknown": numbered(n, "host%d = 1\n"), "list": "store = ^" + numbered(n, "n%d,"),
		} {
			from := file(b, "a.conf", text)
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					must(b, load(b, everyType, from).Err())
				}
			})
		}
	}
}
