package wire

import (
	"errors"
	"io"
	"maps"
	"strings"
	"testing"
)

func decode(text string) (Message, error) { return NewDecoder(strings.NewReader(text)).Next() }

func TestDecode(t *testing.T) {
	got, err := decode("rc=-1  value=a=b cmd=get_result msg=no such key\r\n")
	if want := (Message{"rc": "-1", "value": "a=b", "cmd": "get_result", "msg": "no"}); err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	for text, want := range map[string]error{
		"\n": ErrMalformed, "rc=0\n": ErrMalformed, "cmd=cut": io.EOF, "cmd=" + strings.Repeat("a", MaxLine) + "\n": ErrMalformed,
	} {
		if _, err := decode(text); !errors.Is(err, want) {
			t.Errorf("%.20q: got %v, want %v", text, err, want)
		}
	}
}

// Whatever decodes must come out the same when it is spelled again.
func FuzzDecoder(f *testing.F) {
	for _, seed := range []string{"cmd=put kvsname=a key=b value=c\n", "cmd=a\ncmd=b", "= == cmd==\n", "\xff\x00\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		message, err := decode(text)
		if err != nil {
			return
		}
		var pairs []string
		for key, value := range message {
			pairs = append(pairs, key+"="+value)
		}
		if again, err := decode(strings.Join(pairs, " ") + "\n"); err != nil || !maps.Equal(again, message) {
			t.Errorf("%q became %q, %v", message, again, err)
		}
	})
}
