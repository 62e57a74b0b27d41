package codec

import (
	"math/rand/v2"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
)

// An editor must not flag what the program reads.
func TestPatternsMatchAllThatIsRead(t *testing.T) {
	pieces := append(strings.Fields("0 1 25 - + . _ e 0x 0o 0b f k M i B ms s m h d w on Off auto inf"), " ")
	dice := rand.New(rand.NewPCG(1, 2))
	for _, zero := range []any{false, Auto, 0, uint(0), 0.0, Size(0), time.Second} {
		c := For(reflect.TypeOf(zero))
		pattern := regexp.MustCompile(`^\s*(` + TextPattern(c.Name) + `)\s*$`)
		read := 0
		for range 5000 {
			var text string
			for range 1 + dice.IntN(4) {
				text += pieces[dice.IntN(len(pieces))]
			}
			if c.Parse(text, reflect.New(reflect.TypeOf(zero)).Elem()) != nil {
				continue
			}
			read++
			if !pattern.MatchString(text) {
				t.Errorf("%s reads %q, which its pattern refuses", c.Name, text)
			}
		}
		if read < 10 {
			t.Errorf("%s read only %d texts", c.Name, read)
		}
	}
}
