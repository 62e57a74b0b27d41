package params

import "testing"

func TestReadFollowsCAndNormalizeGivesTheMeaning(t *testing.T) {
	p := &Param{Kind: Size, ctype: "size_t"}
	for _, test := range []struct{ text, read, normalized string }{
		{"2k", "2048", "2048"},
		{"0X1f", "31", "31"},
		{"1.5m", "1", "1572864"},
		{"128 k", "128", "131072"},
		{"1_000", "1", "1000"},
		{"0xg", "0", ""},
		{"089", "0", ""},
		{"99999999999999999999", "18446744073709551615", ""},
	} {
		read, _ := p.Read(test.text)
		normalized, err := p.Normalize(test.text)
		if read != test.read || normalized != test.normalized || (err != nil) != (test.normalized == "") {
			t.Errorf("got %q, %q and %v, want %+v", read, normalized, err, test)
		}
	}
}
