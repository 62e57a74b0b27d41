package conflex

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/mca/mca/internal/settings/limit"
)

func lexAll(text string) []Token { return slices.Collect(Lex([]byte(text))) }

func TestSettingValues(t *testing.T) {
	for _, c := range []struct{ line, value, comment string }{
		{"k=v", "v", ""},
		{" \tk \t= \ta=b c \t", "a=b c", ""},
		{"k =", "", ""},
		{"k =\r", "", ""},
		{"k = v \r", "v", ""},
		{`k = " v "`, " v ", ""},
		{`k = 'say "#1"' # c`, `say "#1"`, "# c"},
		{"k = \"\u00a0\"", "\u00a0", ""},
		{"k = 8 #c\r", "8", "#c"},
		{"k = 8 // c", "8", "// c"},
		{"k = 8 /* c */", "8", "/* c */"},
		{"k = # c", "", "# c"},
		{"k = it's # c", "it's", "# c"},
		{"k = http://h/a#b", "http://h/a#b", ""},
		{"k = //host/share", "//host/share", ""},
		{"k = /*/lib/*/", "/*/lib/*/", ""},
		{`k = C:\new\; x`, `C:\new\; x`, ""},
	} {
		for _, end := range []string{"", "\n"} {
			got := lexAll(c.line + end)
			want := []Token{{Kind: Setting, Line: 1, Name: "k", Value: c.value}}
			if c.comment != "" {
				want = append(want, Token{Kind: Comment, Line: 1, Value: c.comment})
			}
			if !slices.Equal(got, want) {
				t.Errorf("%q:\n got %#v\nwant %#v", c.line+end, got, want)
			}
		}
	}
}

func TestTokens(t *testing.T) {
	for text, want := range map[string][]Token{
		"\r\n \n":           nil,
		"# caf\xe9\n// k=v": {{Comment, 1, "", "# caf\xe9", nil}, {Comment, 2, "", "// k=v", nil}},
		"/* a\r\n\nb */ k = v\n/**/j=1": {
			{Comment, 1, "", "/* a\r\n\nb */", nil}, {Setting, 3, "k", "v", nil},
			{Comment, 4, "", "/**/", nil}, {Setting, 4, "j", "1", nil},
		},
		"k = v\n/*/\nj = 1\n": {{Setting, 1, "k", "v", nil}, {Invalid, 2, "", "", ErrOpenBlock}},
		"--mca a -1 -mca b 'x' # c": {
			{Option, 1, "a", "-1", nil}, {Option, 1, "b", "x", nil}, {Comment, 1, "", "# c", nil},
		},
		`-x A -x B=1 -x C=""`: {{Export, 1, "A", "", nil}, {Export, 1, "B", "1", nil}, {Export, 1, "C", "", nil}},
		"--mca a 1\r\n":       {{Option, 1, "a", "1", nil}},
		"--mca a 'x'\r\n":     {{Option, 1, "a", "x", nil}},
		`--mca a " x y " `:    {{Option, 1, "a", " x y ", nil}},
		`--mca a "x y"`:       {{Option, 1, "a", "x y", nil}},
		`--mca a "x y" --mca b "z" `: {
			{Option, 1, "a", "x y", nil}, {Option, 1, "b", "z", nil},
		},
		"--mca a 1 b = 2": {{Option, 1, "a", "1", nil}, {Invalid, 1, "", "", errOption}},
		"k = \"v\n?":      {{Invalid, 1, "k", "", errOpenQuote}, {Invalid, 2, "", "", errName}},
	} {
		if got := lexAll(text); !slices.Equal(got, want) {
			t.Errorf("%q:\n got %#v\nwant %#v", text, got, want)
		}
	}
}

func TestInvalidLineNamesItsCauseAndLexingGoesOn(t *testing.T) {
	for want, lines := range map[error][]string{
		errNUL:         {"k\x00=\x00v\x00"},
		errEncoding:    {"k = caf\xe9", "\xff\xfek", "--mca k '\xe9'"},
		errLoneCR:      {"k = v\rj = w", "# c\rk = v\r"},
		errInvisible:   {"k\u00a0= v", "k =\u00a0v", "k = v\u200b", "\ufeffk = v", "k = v\u00a0# c", "--mca\u00a0k v"},
		errCurly:       {"k = “v”", "k = \"v”", "--mca k ‘v’"},
		errDash:        {"–mca k v"},
		errSection:     {"[btl]"},
		errSemicolon:   {"; k = v"},
		errColon:       {"k: v", "k : v"},
		errShell:       {"export k=v"},
		errName:        {"= v", `"k" = v`},
		errNoEquals:    {"k v", "k"},
		errOption:      {"-np 4", "--mca=k v"},
		errMCA:         {"--mca", "--mca k", "--mca k=v", "--mca k = v", "--mca k --mca j 1", "--mca k # c"},
		errExport:      {"-x", "-x A=", "-x -x B"},
		errOpenQuote:   {`k = "v`, `--mca k 'v`},
		errAfterQuote:  {`k = "a","b"`, `k = "a\"b"`, `--mca k "a"b`},
		errAmbiguous:   {"k = #fff", "k = ls //host", `k = sh -c "a # b"`, "--mca k #1"},
		errValueBlock:  {"k = v /* c", "k = a /* c */ b"},
		limit.ErrValue: {"k = " + strings.Repeat("v", limit.ValueBytes+1), "-x K=" + strings.Repeat("v", limit.ValueBytes+1)},
	} {
		for _, line := range lines {
			got := lexAll(line + "\nnext = 1")
			if len(got) != 2 || got[0].Kind != Invalid || got[0].Line != 1 || !errors.Is(got[0].Err, want) ||
				got[1] != (Token{Setting, 2, "next", "1", nil}) {
				t.Errorf("%.40q: got %.80v, want %q and the next setting", line, got, want)
			}
		}
	}
}

func TestSettingsLimit(t *testing.T) {
	for _, item := range []string{"k = v # c\n", "--mca k 'v' ", "?\n"} {
		full := strings.Repeat(item, limit.Settings)
		within := lexAll(full)
		if last := within[len(within)-1]; errors.Is(last.Err, limit.ErrSettings) {
			t.Errorf("%q: refused at the limit", item)
		}
		past := lexAll(full + item + item)
		if last := past[len(past)-1]; len(past) != len(within)+1 || !errors.Is(last.Err, limit.ErrSettings) {
			t.Errorf("%q: past the limit, %d tokens end in %v", item, len(past), last)
		}
	}
}

func FuzzLex(f *testing.F) {
	for _, seed := range []string{
		"k = v # c\r\n", "/* a\nb */ k = 'v' // c", `--mca a "x y" -x B=1 -x C`, "k = “v”\n[s]\n; k", `a "b' #c`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		line, lines := 1, strings.Count(text, "\n")+1
		for token := range Lex([]byte(text)) {
			if token.Line < line || token.Line > lines || (token.Kind == Invalid) != (token.Err != nil) ||
				!strings.Contains(text, token.Value) {
				t.Fatalf("after line %d: %#v", line, token)
			}
			line = token.Line
		}
		if written, err := Line("k", text); err == nil {
			if got := lexAll(string(written)); got[0].Kind != Setting || got[0].Value != text {
				t.Fatalf("%q reads back as %v", written, got)
			}
		}
	})
}
