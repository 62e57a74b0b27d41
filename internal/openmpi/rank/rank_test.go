package rank

import (
	"maps"
	"slices"
	"testing"

	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/openmpi/source"
)

func TestResolve(t *testing.T) {
	p := &params.Param{Name: "size", Kind: params.Int, DumpValue: "default"}
	name, synonym := &params.Name{Text: "size", Param: p}, &params.Name{Text: "old_size", Param: p}
	p.Names = []*params.Name{name, synonym}
	c := &params.Catalog{Names: map[string]*params.Name{"size": name, "old_size": synonym}}
	entry := func(n *params.Name, rank int, value string) *source.Entry {
		return &source.Entry{Key: n.Text, Name: n, Param: p, Rank: rank, Raw: value, Used: value, Refused: value == "bad", Translated: value == "toml"}
	}
	const strong, weak = source.RankFiles, source.RankFiles + 1
	for what, test := range map[string]struct {
		entries []*source.Entry
		value   string
		exports []string
	}{
		"the stronger file wins":      {[]*source.Entry{entry(name, strong, "1"), entry(name, weak, "2")}, "1", nil},
		"the later line wins":         {[]*source.Entry{entry(name, weak, "1"), entry(name, weak, "2")}, "2", nil},
		"a weaker synonym wins":       {[]*source.Entry{entry(name, strong, "1"), entry(synonym, weak, "2")}, "2", nil},
		"but not over the override":   {[]*source.Entry{entry(name, source.RankOverride, "1"), entry(synonym, weak, "2")}, "1", nil},
		"a refused value hides files": {[]*source.Entry{entry(name, strong, "bad"), entry(name, weak, "2")}, "default", nil},
		"an export covers the synonym": {
			[]*source.Entry{entry(name, strong, "toml"), entry(synonym, weak, "2")}, "toml", []string{"OMPI_MCA_old_size", "OMPI_MCA_size"},
		},
	} {
		sources := &source.Set{Entries: test.entries, Variables: source.Variables{}}
		r := Resolve(c, sources)
		if got := slices.Sorted(maps.Keys(r.Exports)); r.Value("size") != test.value || !slices.Equal(got, test.exports) {
			t.Errorf("%s: got %q and exports %q", what, r.Value("size"), got)
		}
		if len(sources.Variables) > 0 {
			t.Errorf("%s: the input was changed", what)
		}
	}
}
