package screen

import (
	"strings"
	"testing"
)

func TestVerbatimIsEscapedOnlyForATerminal(t *testing.T) {
	const text = "a\x1b[0m\tb\r\n\u202ec"
	for terminal, want := range map[bool]string{false: text, true: `a\x1b[0m` + "\tb" + `\r` + "\n" + `\u202ec`} {
		var out strings.Builder
		p := &Page{out: &out, Terminal: terminal}
		p.Verbatim(text)
		if err := p.Flush(); err != nil || out.String() != want {
			t.Errorf("on a terminal: %t: got %q, %v, want %q", terminal, &out, err, want)
		}
	}
}
