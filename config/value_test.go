package config_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mca/mca/config"
)

// word reads text but cannot print it.
type word struct{ text *string }

func (w *word) UnmarshalText(text []byte) error { w.text = new(string(text)); return nil }

var (
	count   = config.New("count", 7, "")
	small   = config.New("small", int8(0), "")
	natural = config.New("natural", uint64(0), "")
	ratio   = config.New("ratio", 0.5, "")
	size    = config.New("size", config.MiB, "")
	wait    = config.New("wait", time.Second, "")
	on      = config.New("on", false, "")
	pin     = config.New("pin", config.Auto, "")
	verbose = config.New("verbose", config.Verbosity(0), "")
	label   = config.New("label", "plain", "")
	hosts   = config.New("hosts", []string{}, "")
	sizes   = config.New("sizes", []config.Size{}, "")
	address = config.New("address", netip.Addr{}, "")
	pattern = config.New[*regexp.Regexp]("pattern", nil, "")
	mute    = config.New("mute", word{}, "")
	mode    = config.New("mode", 0, "").Enum(map[string]int{"off": 0, "fast": 1, "safe": 5})
	access  = config.New("access", uint8(0), "").Flags(map[string]uint8{"read": 1, "write": 2, "both": 3, "run": 8})
	codec   = config.New("codec", "gzip", "").Choices("gzip", "zstd")
	days    = config.New("days", []string{}, "").Choices([]string{"sat", "sun"})
	share   = config.New("share", 0.5, "").Max(1)
	port    = config.New("port", 80, "").Min(1).Max(65535)
	version = config.New("version", 3, "").ReadOnly()
	store   = config.NewFilter("store", "", []string{"disk", "memory", "cloud"}, map[string]string{"ram": "memory"})
	even    = config.New("even", 1, "").Check(func(n int) error {
		if n%2 != 0 {
			return errors.New("want an even number")
		}
		return nil
	})

	everyType = params{count, small, natural, ratio, size, wait, on, pin, verbose, label, hosts, sizes, address, pattern, mute, mode, access, codec, days, store, upstream, perm, blob, waits}
)

func TestSpellings(t *testing.T) {
	t.Setenv("HOME", "/h")
	t.Setenv("USERPROFILE", "/h")
	for p, cases := range map[config.Descriptor]map[string]string{
		count: {
			"12": "12", "-3": "-3", "+3": "3", "\t5 ": "5", `"9"`: "9", "0X1f": "31", "0o17": "15", "0b11": "3", "2K": "2048", "3e2": "300", "2_500": "2500", "0": "0",
			"017": "|error|write 17|0o17", "-09": "|error|write -9", "1.5": "|error|whole", "1.000": "|error|write 1000 or 1,", "-2.500": "|error|write -2500,", "4.0": "4", "": "|error|want a whole number",
			"12x": `|error|APP_count|count = "12x"`, "9223372036854775808": "|error|out of range", "1 2": "|error",
		},
		small:   {"-128": "-128", "128": "|error|out of range", "1k": "|error|out of range"},
		natural: {"18446744073709551615": "18446744073709551615", "-1": "|error|out of range"},
		ratio: {" 2.50": "2.5", "1e-3": "0.001", "1KiB": "1024", "0x10": "16", "2k": "|error|write 2000 or 2048",
			"500m": "|error|write 0.5 or 524288000", "1e999": "|error|out of range", "1,5": "|error"},
		size: {
			"3k": "3072", "2 MB": "2097152", "0x10K": "16384", "0.25 GiB": "268435456", "2t": "2199023255552", "5B": "5", "0": "0", "1.1k": "1126",
			"-4": "|error|out of range", "9000000t": "|error|out of range", "3kk": "|error|32KiB", "2,5m": "|error", "0.0001k": "|error", "2.5": "|error",
		},
		wait: {"90s": "1m30s", "1H 5 M": "1h5m0s", "0": "0s", "30": "|error|no unit", "1 5s": "|error",
			"1s 5s": "|error|write 6s", "2y": "|error|250ms"},
		on:      {"Yes": "true", "T": "true", "ON": "true", "enabled": "true", "7": "true", "n": "false", "Off": "false", "0": "false", "": "|error", "maybe": "|error|true or false"},
		pin:     {"AUTO": "auto", "-1": "auto", "1": "true", "no": "false", "": "|error|auto"},
		verbose: {"Debug": "debug", "40": "info", "7": "7", "-1": "none", "101": "|error|-1 to 100", "noisy": "|error|max"},
		label:   {"": "", "0042": "0042", " a=b ": " a=b ", "~/x:~/y": "/h/x:/h/y", "a~/": "a~/"},
		hosts: {
			" a , b,,": "a,b", `"a","b"`: "a,b", `'a,b'`: "a,b", "": "", `["a,b", "c"]`: `["a,b","c"]`, "[::1]:80,c": "[::1]:80,c",
			"['a']": "|error|JSON array", "[a, b]": "|error|JSON array", `'["a"]'`: "a",
			`["a", null]`: "|error|has no value", `[["a"]]`: "|error|is a list",
		},
		sizes:   {"1k, 2": "1024,2", "[1, 2]": "1,2", "1k,big": `|error|item "big"`},
		address: {"::1": "::1", ` "10.1.1.1" `: "10.1.1.1", "10.1": "|error|not valid"},
		pattern: {" a+": " a+", "(": "|error|missing closing"},
		mute:    {"hello": "hello"},
		mode:    {"FAST": "fast", "5": "safe", "2": "|error|one of off, fast, safe"},
		access:  {"Run, read": "read,run", "read,write": "both", "0x9": "read,run", "": "", "4": "|error|unknown flag", "fly": "|error|fly|read"},
		codec:   {" ZSTD": "zstd", "lz4": "|error|one of gzip, zstd"},
		days:    {"SUN,sat": "sun,sat", "mon": "|error|sat, sun"},
		share:   {"1": "1", "1.01": "|error|at most 1", "nan": "|error"},
		port:    {"1": "1", "65535": "65535", "0": "|error|from 1 to 65535", "64k": "|error"},
		version: {"3": "3", "4": `|error|constant "3"`},
		even:    {"2": "2", "3": "|error|want an even number"},
		store: {
			"": "", "Disk, ram,,disk": "disk,memory", "^^ ram": "^memory", "^": "", "disk,^ram": "|error|^ inside", "^disk,^ram": "|error|^ inside",
			"dsik": "|error|did you mean disk", "^dsik": "|error|did you mean disk", "disk ram": "|error|commas",
		},
	} {
		for text, outcome := range cases {
			t.Run(p.Name()+"="+text, func(t *testing.T) { expect(t, loadText(t, p, text), p.Name(), outcome) })
		}
	}
}

func TestTheDeclaredTypeDecides(t *testing.T) {
	for line, outcome := range map[string]string{
		`count = "4"`: "4", `count = 4.0`: "4", `count = 4.5`: "|error|a.toml:1", `count = true`: "|error", `count = [1]`: "|error|is a list",
		`count = 9007199254740993.0`: "|error|lose digits", `ratio = 1e20`: "1e+20", `label = 12`: "12", `label = 1.10`: "|error|quotes",
		`mute = 1.10`: "|error|quotes", `label = 2001-02-03`: "2001-02-03", `on = 1`: "true", `pin = false`: "false", `wait = 5`: "|error|no unit",
		`hosts = "a"`: "a", `sizes = [1, "1k"]`: "1,1024", `access = ["run", 1]`: "read,run", `size = 1GiB`: "|error|a.toml:1|quotes",
	} {
		t.Run(line, func(t *testing.T) {
			expect(t, load(t, everyType, file(t, "a.toml", line)), strings.Fields(line)[0], outcome)
		})
	}
}

func TestWrongDeclarationsPanic(t *testing.T) {
	fresh := func() *config.Param[int] { return config.New("n", 1, "") }
	for words, declare := range map[string]func(){
		"lower-case":     func() { config.New("Big", 1, "") },
		"chan int":       func() { config.New("n", make(chan int), "") },
		"only a number":  func() { config.New("n", "", "").Min("a") },
		"at least 2":     func() { fresh().Min(2).Info() },
		"one of 2, 3":    func() { fresh().Choices(2, 3).Info() },
		"from 1 to 9":    func() { fresh().Level(10) },
		"constant":       func() { fresh().Required().ReadOnly() },
		"live and fixed": func() { fresh().Live().Fixed() },
		"synonym":        func() { fresh().Synonym("a b").Info() },
		"already in use": func() { p := fresh(); p.Info(); p.Secret() },
		"not declared":   func() { fresh().Get(load(t, params{count}, env()).Snapshot) },
		"needs a rule":   func() { config.NewCheck(nil) },
	} {
		t.Run(words, func(t *testing.T) {
			defer func() { says(t, fmt.Sprint(recover()), words) }()
			declare()
		})
	}
}

func TestInfo(t *testing.T) {
	got := config.New("n", 2*config.KiB, "help").Min(config.KiB).Level(4).Live().Synonym("m").Deprecated("o").FromEnv("N").Info()
	want := config.Info{
		Name: "n", Type: "size", Help: "help", Default: "2048", Min: "1024", Accepts: size.Info().Accepts + ", at least 1KiB", Level: 4,
		Applies: config.AppliesLive, Synonyms: []string{"m"}, Deprecated: []string{"o"}, Variables: []string{"N"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestGetAllocatesNothing(t *testing.T) {
	s := open(t, config.Options{Params: everyType, Sources: sources{env("APP_hosts=a,b")}})
	var total int
	equal(t, testing.AllocsPerRun(100, func() { total = count.Get(s.Snapshot()) + len(hosts.Get(s.Snapshot())) }), 0)
	equal(t, total, 9)
}

func readsBack[T any](t *testing.T, draw func() T, options ...func(*config.Param[T])) {
	t.Helper()
	for range 200 {
		value := draw()
		printer, reader := config.New("x", value, ""), config.New("x", *new(T), "")
		for _, option := range options {
			option(printer)
			option(reader)
		}
		text := printer.Info().Default
		r := loadText(t, reader, text)
		if got := reader.Get(r.Snapshot); r.Err() != nil || !reflect.DeepEqual(got, value) {
			t.Fatalf("%#v prints as %q, which reads as %#v (%v)", value, text, got, r.Err())
		}
	}
}

func TestPrintedValuesReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	number := func() int64 { return int64(random.Uint64()) >> random.IntN(64) }
	text := func() (text string) {
		pieces := []string{"a", "0", ",", `"`, "'", " ", "[", "]", "\n", `\`, "é", "null", "^"}
		for range random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	readsBack(t, number)
	readsBack(t, random.Uint64)
	readsBack(t, random.Float32)
	readsBack(t, text)
	readsBack(t, func() []byte { return []byte(text() + []string{"", "\r", "\xff", "1,2", "[1]"}[random.IntN(5)]) })
	readsBack(t, func() fs.FileMode {
		return fs.FileMode(random.Uint32()) & (fs.ModePerm | fs.ModeDir | fs.ModeSetgid | fs.ModeSticky)
	})
	readsBack(t, func() int8 { return int8(number()) })
	readsBack(t, func() float64 { return math.Ldexp(random.NormFloat64(), random.IntN(2200)-1100) })
	readsBack(t, func() bool { return number() > 0 })
	readsBack(t, func() config.Size { return config.Size(number() & math.MaxInt64) })
	readsBack(t, func() time.Duration { return time.Duration(number()) })
	readsBack(t, func() config.AutoBool { return config.AutoBool(random.IntN(3) - 1) })
	readsBack(t, func() config.Verbosity { return config.Verbosity(random.IntN(102) - 1) })
	readsBack(t, func() netip.Addr { return netip.AddrFrom4([4]byte{byte(number()), 0, 0, 1}) })
	readsBack(t, func() []string { return []string{text(), text(), text()}[:random.IntN(4)] })
	readsBack(t, func() []int64 { return []int64{number(), number()} })
	readsBack(t, func() int { return random.IntN(2) }, func(p *config.Param[int]) { p.Enum(map[string]int{"a": 0, "A": 1}) })
	readsBack(t, func() int { return random.IntN(8) }, func(p *config.Param[int]) { p.Flags(map[string]int{"a": 1, "b": 2, "c": 4, "ac": 5}) })
	readsBack(t, func() map[string]server {
		return map[string]server{text(): {URL: text(), MaxWait: time.Duration(number()), Weight: []*int{nil, new(3)}[random.IntN(2)], Tags: []string{text()}}}
	})
}

// settles checks that what text reads as prints as something that reads the same.
func settles(t *testing.T, p config.Descriptor, text string) {
	first := loadText(t, p, text)
	if first.Err() != nil {
		says(t, problems(first), p.Name())
		return
	}
	printed := lookup(t, first.Snapshot, p.Name()).Value
	again := loadText(t, p, printed)
	if again.Err() != nil || lookup(t, again.Snapshot, p.Name()).Value != printed {
		t.Errorf("%s = %q prints as %q, which reads as %v (%v)", p.Name(), text, printed, again.Snapshot, again.Err())
	}
}

func TestBytesThatAreNotUTF8AreNoText(t *testing.T) {
	expect(t, loadText(t, label, "caf\xe9"), "label", "|error|not UTF-8")
	for _, text := range []string{"caf\xe9,b", ",\"\xf0,\"", "[\"caf\xe9\"]", ",[\xe9"} {
		expect(t, loadText(t, hosts, text), "hosts", "|error|not UTF-8")
	}
	expect(t, loadText(t, upstream, "{\"url\": \"caf\xe9\"}"), "upstream", "|error|not UTF-8")
}

func FuzzValue(f *testing.F) {
	for _, seed := range []string{"1.5 MiB", "-0x1f", "1h 5m", `["a,b",1]`, "'on'", "read,8", "::1", `{"url":"a","weight":null,"extra":{"a":[1]}}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, p := range everyType {
			settles(t, p, text[:min(len(text), 1000)])
		}
	})
}

func FuzzFilter(f *testing.F) {
	for _, seed := range []string{"^disk, RAM", `["^a","b,c"]`, "^^", "'disk',,cloud"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) { settles(t, store, text[:min(len(text), 1000)]) })
}
