package peers

import (
	"testing"

	"github.com/spf13/viper"

	"github.com/mca/mca/config"
)

// These have the shape of a site's file: ten keys in each of 100 tables.
type (
	siteTable struct {
		Key0, Key1, Key2, Key3, Key4, Key5 int `min:"0" max:"1048576"`
		Key6, Key7                         string
		Key8, Key9                         bool
	}
	siteStruct struct {
		Table0, Table1, Table2, Table3, Table4, Table5, Table6, Table7, Table8, Table9           siteTable
		Table10, Table11, Table12, Table13, Table14, Table15, Table16, Table17, Table18, Table19 siteTable
		Table20, Table21, Table22, Table23, Table24, Table25, Table26, Table27, Table28, Table29 siteTable
		Table30, Table31, Table32, Table33, Table34, Table35, Table36, Table37, Table38, Table39 siteTable
		Table40, Table41, Table42, Table43, Table44, Table45, Table46, Table47, Table48, Table49 siteTable
		Table50, Table51, Table52, Table53, Table54, Table55, Table56, Table57, Table58, Table59 siteTable
		Table60, Table61, Table62, Table63, Table64, Table65, Table66, Table67, Table68, Table69 siteTable
		Table70, Table71, Table72, Table73, Table74, Table75, Table76, Table77, Table78, Table79 siteTable
		Table80, Table81, Table82, Table83, Table84, Table85, Table86, Table87, Table88, Table89 siteTable
		Table90, Table91, Table92, Table93, Table94, Table95, Table96, Table97, Table98, Table99 siteTable
	}
)

// BenchmarkBoundLoad goes from the file to a filled struct of 1,000 fields. Only we validate them.
func BenchmarkBoundLoad(b *testing.B) {
	path, bound := newSite(b).path, config.Bind("", siteStruct{})
	check := func(s *siteStruct) {
		if s.Table99.Key5 != 9905 || s.Table0.Key6 != "table0.key6" {
			b.Fatalf("read %+v and %+v", s.Table0, s.Table99)
		}
	}
	ours := func() {
		store, err := config.Open(b.Context(), options(path, bound.Params()))
		must(b, err)
		check(new(bound.Get(store.Snapshot())))
		must(b, store.Close())
	}
	theirs := func() {
		peer := viper.New()
		peer.SetConfigFile(path)
		must(b, peer.ReadInConfig())
		var s siteStruct
		must(b, peer.Unmarshal(&s))
		check(&s)
	}
	costs := inTurns(b, 50, ours, theirs)
	b.ReportMetric(costs[0].nanoseconds/costs[1].nanoseconds, "times-viper")
}

// BenchmarkBoundRead compares a bound Get with a plain one. The struct is one word, so its copy costs nothing.
func BenchmarkBoundRead(b *testing.B) {
	const reads = 1_000_000
	bound, plain := config.Bind("", struct{ Port int }{1}), config.New("plain", 1, "")
	store, err := config.Open(b.Context(), config.Options{Params: append(bound.Params(), plain), Sources: []config.Source{}})
	must(b, err)
	defer store.Close()
	check := func(sum int) {
		if sum != reads {
			b.Fatalf("the reads add up to %d", sum)
		}
	}
	costs := inTurns(b, 1, func() { check(sumOfBound(reads, bound, store)) }, func() { check(sumOf(reads, plain, store)) })
	b.ReportMetric(costs[0].nanoseconds/costs[1].nanoseconds, "times-plain")
}

//go:noinline
func sumOfBound(reads int, bound *config.Binding[struct{ Port int }], store *config.Store) (sum int) {
	for range reads {
		sum += bound.Get(store.Snapshot()).Port
	}
	return sum
}
