package tomlfile

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/pelletier/go-toml/v2"

	"github.com/mca/mca/internal/settings/limit"
)

func never([]string) bool { return false }

// numbered repeats format with each number below n.
func numbered(format string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func inTables(tables, keys int) string {
	return numbered("[table%d]\n"+numbered("key_%[1]d = 100%[1]d\n", keys), tables)
}

func refusal(t *testing.T, text string) *Error {
	t.Helper()
	keys, err := readKeys([]byte(text), never)
	refused, ok := errors.AsType[*Error](err)
	if !ok || keys != nil {
		t.Fatalf("%.60q: got %d keys, %v", text, len(keys), err)
	}
	return refused
}

func TestLeavesInFileOrder(t *testing.T) {
	const text = `Z = """
x"""
"a.\u0062".c = [ # c
  1]
[whole.Acme]
n = 1
[[up]]
h = 1
[t]
in = { x = true,
  y.z = 2, empty = {} }
[up.sub]
[[up]]
[whole.b]
[empty]
[t.whole]
`
	type table = map[string]any
	want := []Key{
		{Path: []string{"Z"}, Line: 1, Value: "x"},
		{Path: []string{"a.b", "c"}, Line: 3, Value: []any{int64(1)}},
		{Path: []string{"whole"}, Line: 5, Value: table{"Acme": table{"n": int64(1)}, "b": table{}}},
		{Path: []string{"up"}, Line: 7, Value: []any{table{"h": int64(1), "sub": table{}}, table{}}},
		{Path: []string{"t", "in", "x"}, Line: 10, Value: true},
		{Path: []string{"t", "in", "y", "z"}, Line: 11, Value: int64(2)},
		{Path: []string{"t", "whole"}, Line: 16, Value: table{}},
	}
	for _, end := range []string{"\n", "\r\n"} {
		got, err := readKeys([]byte(strings.ReplaceAll(text, "\n", end)), func(p []string) bool { return p[len(p)-1] == "whole" })
		if err != nil {
			t.Fatal(err)
		}
		if lines := fmt.Sprint(got[2].LineOf([]string{"b"}), got[3].LineOf([]string{"1"}), got[3].LineOf([]string{"2"})); lines != "14 13 0" {
			t.Errorf("parts are at the lines %s", lines)
		}
		for i := range got {
			got[i].LineOf = nil
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("line end %q: %v\n got %v\nwant %v", end, err, got, want)
		}
	}
}

func TestErrors(t *testing.T) {
	for _, c := range []struct {
		text string
		line int
		says string
	}{
		{"\na = 32KiB", 2, "need quotes"},
		{"a = ^sm", 1, "need quotes"},
		{"```toml\na = 1\n```\n", 1, "Markdown"},
		{"a = tcp,self", 1, "need quotes"},
		{"a = 10.0.0.1", 1, "need quotes"},
		{"a = [sm]", 1, "need quotes"},
		{"a = True # c", 1, "lower case"},
		{"a = 010", 1, "0o"},
		{"a =\n", 1, "empty value"},
		{`a = "C:\Users"`, 1, "single quotes"},
		{"a = “x”", 1, "curly"},
		{"a = \"x”\n", 1, "curly"},
		{"a\u00a0= 1", 1, "non-breaking"},
		{"a\x00=\x001\x00", 1, "UTF-16"},
		{"a = 'caf\xe9'", 1, "as UTF-8"},
		{"a = 1\rb = 2", 1, "CRLF"},
		{"; c", 1, "start with #"},
		{"a: 1", 1, "name = value"},
		{"a = \"x\nb = 1", 1, "closing quote"},
		{"\na = [1,\n2,\n", 2, "incomplete"},
		{"\na = '''\n\n", 2, "not terminated"},
		{"a = [1\nb = 2", 2, "starts on line 1"},
		{"\na = 1e999", 2, "out of range"},
		{"\n\na = 2020-13-01", 3, "impossible date"},
		{"[t]\na = 1\na = 2", 3, `"t.a" is already defined (see line 2)`},
		{"[t]\n[u]\n[t]", 3, `table "t" is already defined`},
		{strings.Repeat(`"\u001b`+strings.Repeat("k", 900)+"\" = 1\n", 2), 2, `"\x1bkk`},
		{inTables(100, 10) + "a = x", 1101, "need quotes"},
		{inTables(100, 10) + "key_0 = 1", 1101, "already defined"},
	} {
		got := refusal(t, c.text)
		if got.Line != c.line || !strings.Contains(got.Message, c.says) || len(got.Message) > 200 || got.Clash != nil {
			t.Errorf("%.40q: got %q, clash %q; want line %d, %q", c.text, got, got.Clash, c.line, c.says)
		}
	}
}

// A message that is the same for two values gives neither away.
func TestMessagesDoNotDependOnTheValue(t *testing.T) {
	for _, pair := range [][2]string{
		{"top", "Xyz"}, {"fog", "9z"}, {"-ix", "-nx"}, {"+Q", "+Z"}, {`"a"Q`, `"b"Z`}, {`"\Q"`, `"\Z"`},
		{"1e999", "2e888"}, {"{Q=1, Q=2}", "{Z=1, Z=2}"}, {"{Q=1, Q.a=2}", "{Z=1, Z.a=2}"}, {"{$", "{%"},
	} {
		if a, b := refusal(t, "k = "+pair[0]), refusal(t, "k = "+pair[1]); !reflect.DeepEqual(a, b) {
			t.Errorf("%q: %q differs from %q", pair, a, b)
		}
	}
}

func TestClash(t *testing.T) {
	for text, want := range map[string][]string{
		"btl = 'x'\n[btl.tcp]":          {"btl"},
		"btl = ['x']\n[btl]":            {"btl"},
		"btl = 'x'\nbtl.tcp.n = 1":      {"btl"},
		"btl.tcp.n = 1\nbtl = 'x'":      {"btl"},
		"[a.btl.tcp]\n[a]\nbtl = 'x'":   {"a", "btl"},
		"[a]\nbtl = 'x'\n[[a.btl.tcp]]": {"a", "btl"},
	} {
		if got := refusal(t, text); !slices.Equal(got.Clash, want) || got.Line != strings.Count(text, "\n")+1 {
			t.Errorf("%q: got %q, clash %q", text, got, got.Clash)
		}
	}
}

func TestPastTheLimits(t *testing.T) {
	r := strings.Repeat
	for name, c := range map[string]struct {
		text string
		want error
	}{
		"brackets":       {"a = " + r("[", 1e6), limit.ErrDepth},
		"33 brackets":    {"a = " + r("[", 33) + r("]", 33), limit.ErrDepth},
		"33 braces":      {"a = " + r("{a=", 32) + "1" + r("}", 32), limit.ErrDepth},
		"33 parts":       {r("a.", 32) + "a = 1", limit.ErrDepth},
		"endless key":    {r("a.", 2*windowMarks) + "a = 1", limit.ErrDepth},
		"settings":       {"a = {" + numbered("k%d=1,", limit.Settings+1) + "}", limit.ErrSettings},
		"string":         {"a = '" + r("x", limit.ValueBytes+1) + "'", limit.ErrValue},
		"string of dots": {"a = '" + r(".", 1e6) + "'", limit.ErrValue},
		"array":          {"a = [" + r("1,", limit.ValueBytes) + "]", limit.ErrValue},
		"endless array":  {"a = [" + r("1,\n", 2*windowMarks) + "]", limit.ErrValue},
		"arrays":         {"a = [" + r("[],", limit.Settings+1) + "]", errTables},
		"name":           {"[" + r("a", maxPathBytes+1) + "]", errPath},
	} {
		if got := refusal(t, "# c\n\n"+c.text); got.Message != c.want.Error() || got.Line != 3 {
			t.Errorf("%s: got %q, want %q at line 3", name, got, c.want)
		}
	}
}

func TestWithinTheLimits(t *testing.T) {
	r := strings.Repeat
	dots := r(".", limit.ValueBytes)
	for name, c := range map[string]struct {
		text           string
		keys, lastLine int
	}{
		"empty":        {"", 0, 0},
		"settings":     {inTables(100, 100), limit.Settings, 10_100},
		"32 brackets":  {"a = " + r("[", 32) + r("]", 32), 1, 1},
		"32 parts":     {r("a.", 31) + "a = 1", 1, 1},
		"many windows": {numbered("[t%d]\nk = '''\n"+dots+"'''\n", 10), 10, 29},
		"comments":     {r("# ....\n", windowMarks/2) + "a = 1", 1, windowMarks/2 + 1},
		"long comment": {"a = 1 # " + r(dots, 9) + "\n#" + r(dots, 9) + "\nb = 1", 2, 3},
	} {
		keys, err := readKeys([]byte(c.text), never)
		if err != nil || len(keys) != c.keys || c.keys > 0 && keys[c.keys-1].Line != c.lastLine {
			t.Errorf("%s: got %d keys, %v; want %d, the last on line %d", name, len(keys), err, c.keys, c.lastLine)
		}
	}
}

func countLeaves(value any) (n int) {
	table, isTable := value.(map[string]any)
	if !isTable {
		return 1
	}
	for _, inner := range table {
		n += countLeaves(inner)
	}
	return n
}

func FuzzReadAgreesWithUnmarshal(f *testing.F) {
	for _, seed := range []string{"a.b = [1, {c = 2}] # c\n[t]\n'k' = {x = 1}", "[[a]]\n[a.b]\n[[a]]\nb = 1", "a = 1\n[a.b]", `a = "\q`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var tree map[string]any
		valid := toml.Unmarshal(text, &tree) == nil
		keys, err := readKeys(text, never)
		if refused, ok := errors.AsType[*Error](err); ok {
			if valid && !strings.Contains(refused.Message, "the limit") || refused.Line < 1 ||
				strings.ContainsFunc(refused.Message, unicode.IsControl) {
				t.Fatalf("valid %v, got %q", valid, refused)
			}
		} else if !valid || len(keys) != countLeaves(tree) || slices.ContainsFunc(keys, func(k Key) bool { return k.Value == nil }) {
			t.Fatalf("valid %v, got %v for %v", valid, keys, tree)
		}
	})
}

// BenchmarkRead reports the time of Read over that of a bare toml.Unmarshal,
// for 1,000 keys in 100 tables.
func BenchmarkRead(b *testing.B) {
	text := []byte(inTables(100, 10))
	var ours, bare time.Duration
	for b.Loop() {
		start := time.Now()
		_, readErr := readKeys(text, never)
		between := time.Now()
		bareErr := toml.Unmarshal(text, new(map[string]any))
		ours, bare = ours+between.Sub(start), bare+time.Since(between)
		if err := errors.Join(readErr, bareErr); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(ours.Nanoseconds())/float64(b.N), "ns/op")
	b.ReportMetric(float64(ours)/float64(bare), "x-unmarshal")
}

func readKeys(text []byte, whole func([]string) bool) (keys []Key, err error) {
	document, err := Read(text)
	for key := range document.Keys(func(path []string, _ int) bool { return whole(path) }) {
		key.Path = slices.Clone(key.Path)
		keys = append(keys, key)
	}
	return keys, err
}
