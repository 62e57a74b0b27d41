package conffile_test

import (
	"fmt"
	"log"
	"maps"
	"strings"
	"testing"

	"github.com/knadh/koanf/providers/rawbytes"
	"github.com/knadh/koanf/v2"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/mca/mca/config/conffile"
)

func ExampleParser() {
	text := []byte(`
btl = "self,tcp"  # no shared memory
--mca pml ob1
`)
	k := koanf.New(".")
	if err := k.Load(rawbytes.Provider(text), conffile.Parser()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(k.String("btl"), k.String("pml"))
	// Output: self,tcp ob1
}

func TestUnmarshalInEveryEncoding(t *testing.T) {
	want := map[string]any{"a": "2", "b": "é"}
	for _, e := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		data, err := e.NewEncoder().Bytes([]byte("a = 1\r\nb = é\r\n\r\n--mca a 2 -x C=3\r\n"))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := conffile.Parser().Unmarshal(data); err != nil || !maps.Equal(got, want) {
			t.Errorf("%v: got %v, %v", e, got, err)
		}
	}
}

func TestUnmarshalStopsAtTheFirstInvalidLine(t *testing.T) {
	got, err := conffile.Parser().Unmarshal([]byte("a = 1\nb: 2\n[c]\n"))
	if got != nil || err == nil || !strings.HasPrefix(err.Error(), "line 2: a colon") {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestMarshal(t *testing.T) {
	got, err := conffile.Parser().Marshal(map[string]any{"e": "", "d": `"q"`, "c": "x # y", "b": true, "a": 8})
	if want := "a = 8\nb = true\nc = \"x # y\"\nd = '\"q\"'\ne =\n"; err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	for name, value := range map[string]any{
		"": "v", "a b": "v", "-x": "v", "lines": "hunter2\nb = 1", "quotes": `"hunter2'`, "nul": "\x00",
		"table": map[string]any{"k": "hunter2"}, "none": nil,
	} {
		if got, err := conffile.Parser().Marshal(map[string]any{name: value}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %q, %v", name, got, err)
		}
	}
}
