package tomlfile

import (
	"slices"
	"testing"
)

func TestSkimTakesTheUsualFile(t *testing.T) {
	if entries, ok := skim([]byte("# a\r\n\r\n[a.b] # c\r\n  d.e = 'x' # f\r\ng=[1, 2]\r\n")); !ok || len(entries) != 5 {
		t.Errorf("got %v, %v", entries, ok)
	}
}

func FuzzSkimAgreesWithScan(f *testing.F) {
	for _, seed := range []string{
		"[a.b]\nc.d = 1 # e\n[a]\nf = ['x', 2]\n", "a = '''\nb = 1\n'''\n", "a = [''']\nb = 1\n''']\n", "a = [ # ]\n1]\n",
		"[[a]]\nb = 1\n", "a . b = 1\n'c' = 2\n", "a = {b = 1}\n", "a = [[1]\n]\n", "[ a ]\nb = \"]\"",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		skimmed, ok := skim(text)
		if _, err := parse(text); !ok || err != nil {
			return
		}
		if scanned, refusal := scan(text); refusal != nil || !slices.Equal(skimmed, scanned) {
			t.Errorf("skim gives %v; scan gives %v, %v", skimmed, scanned, refusal)
		}
	})
}
