package peers

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/knadh/koanf/parsers/toml/v2"
	"github.com/knadh/koanf/providers/file"
	"github.com/knadh/koanf/v2"
	"github.com/spf13/viper"

	"github.com/mca/mca/config"
)

// A site is a TOML file of 100 tables, each with six integers, two strings and two switches.
type site struct {
	path                  string
	params                []config.Descriptor
	numbers               []key[int]
	texts                 []key[string]
	switches              []key[bool]
	sum, letters, enabled int
}

type key[T any] struct {
	dotted string
	param  *config.Param[T]
}

func newSite(tb testing.TB) *site {
	s := &site{}
	var text strings.Builder
	for table := range 100 {
		fmt.Fprintf(&text, "[table%d]\n", table)
		for i := range 10 {
			dotted, flat := fmt.Sprintf("table%d.key%d", table, i), fmt.Sprintf("table%d_key%d", table, i)
			var value any
			switch {
			case i < 6:
				p := config.New(flat, 0, "a number").Min(0).Max(1 << 20)
				s.numbers, s.params = append(s.numbers, key[int]{dotted, p}), append(s.params, p)
				value, s.sum = 100*table+i, s.sum+100*table+i
			case i < 8:
				p := config.New(flat, "", "a text")
				s.texts, s.params = append(s.texts, key[string]{dotted, p}), append(s.params, p)
				value, s.letters = `"`+dotted+`"`, s.letters+len(dotted)
			default:
				p := config.New(flat, false, "a switch")
				s.switches, s.params = append(s.switches, key[bool]{dotted, p}), append(s.params, p)
				value, s.enabled = true, s.enabled+1
			}
			fmt.Fprintf(&text, "key%d = %v\n", i, value)
		}
	}
	s.path = write(tb, "site.toml", text.String())
	return s
}

// readAll reads every key, and fails unless the values are the file's.
func (s *site) readAll(tb testing.TB, number func(key[int]) int, text func(key[string]) string, on func(key[bool]) bool) {
	var sum, letters, enabled int
	for _, k := range s.numbers {
		sum += number(k)
	}
	for _, k := range s.texts {
		letters += len(text(k))
	}
	for _, k := range s.switches {
		if on(k) {
			enabled++
		}
	}
	if sum != s.sum || letters != s.letters || enabled != s.enabled {
		tb.Fatalf("read %d, %d and %d; want %d, %d and %d", sum, letters, enabled, s.sum, s.letters, s.enabled)
	}
}

func (s *site) byUs(tb testing.TB) *config.Store {
	store, err := config.Open(tb.Context(), options(s.path, s.params))
	must(tb, err)
	now := store.Snapshot()
	s.readAll(tb,
		func(k key[int]) int { return k.param.Get(now) },
		func(k key[string]) string { return k.param.Get(now) },
		func(k key[bool]) bool { return k.param.Get(now) })
	must(tb, store.Close())
	return store
}

func (s *site) byKoanf(tb testing.TB) *koanf.Koanf {
	peer := koanf.New(".")
	must(tb, peer.Load(file.Provider(s.path), toml.Parser()))
	s.readAll(tb,
		func(k key[int]) int { return peer.Int(k.dotted) },
		func(k key[string]) string { return peer.String(k.dotted) },
		func(k key[bool]) bool { return peer.Bool(k.dotted) })
	return peer
}

func (s *site) byViper(tb testing.TB) *viper.Viper {
	peer := viper.New()
	peer.SetConfigFile(s.path)
	must(tb, peer.ReadInConfig())
	s.readAll(tb,
		func(k key[int]) int { return peer.GetInt(k.dotted) },
		func(k key[string]) string { return peer.GetString(k.dotted) },
		func(k key[bool]) bool { return peer.GetBool(k.dotted) })
	return peer
}

func TestAllThreeReadTheSameValues(t *testing.T) {
	s := newSite(t)
	s.byUs(t)
	s.byKoanf(t)
	s.byViper(t)
}

// BenchmarkLoad goes from the file to having read every value. Only we validate them.
func BenchmarkLoad(b *testing.B) {
	s := newSite(b)
	// A burst spans several collections, or one more or less would decide the ratio.
	costs := inTurns(b, 100, func() { s.byUs(b) }, func() { s.byViper(b) }, func() { s.byKoanf(b) })
	b.ReportMetric(costs[0].nanoseconds/costs[1].nanoseconds, "times-viper")
	b.ReportMetric(costs[0].nanoseconds/costs[2].nanoseconds, "times-koanf")
}

// BenchmarkRead takes the current snapshot for each value, as a request handler would. A time is
// that of one reader's read. Readers may share a core, so times-apart compares them with as many
// that have a store each: it is 1 if they do not hold each other up.
func BenchmarkRead(b *testing.B) {
	// We read more often, so that starting the readers is as small a part of our time.
	const reads, longer = 20_000, 100
	s := newSite(b)
	stores, k, v := []*config.Store{s.byUs(b), s.byUs(b)}, s.byKoanf(b), s.byViper(b)
	one := s.numbers[1]
	shared := func(int) int { return sumOf(longer*reads, one.param, stores[0]) / longer }
	apart := func(reader int) int { return sumOf(longer*reads, one.param, stores[reader]) / longer }
	theirs := func(get func(string) int) func(int) int {
		return func(int) (sum int) {
			for range reads {
				sum += get(one.dotted)
			}
			return sum
		}
	}
	for _, readers := range []int{1, len(stores)} {
		b.Run(fmt.Sprint("readers=", readers), func(b *testing.B) {
			together := func(read func(reader int) int) func() {
				return func() {
					var all sync.WaitGroup
					for reader := range readers {
						all.Go(func() {
							if sum := read(reader); sum != reads {
								b.Errorf("the values sum to %d, want %d", sum, reads)
							}
						})
					}
					all.Wait()
				}
			}
			costs := inTurns(b, 1, together(shared), together(theirs(k.Int)), together(theirs(v.GetInt)), together(apart))
			each := costs[0].nanoseconds / longer
			b.ReportMetric(each/reads, "ns/op")
			b.ReportMetric(float64(int(costs[0].bytes)/(longer*reads)), "bytes/op")
			b.ReportMetric(costs[1].nanoseconds/each, "times-faster-than-koanf")
			b.ReportMetric(costs[2].nanoseconds/each, "times-faster-than-viper")
			b.ReportMetric(costs[0].nanoseconds/costs[3].nanoseconds, "times-apart")
		})
	}
}

// sumOf is one piece of code for all its callers: where a loop this short lies changes its speed.
//
//go:noinline
func sumOf(reads int, param *config.Param[int], store *config.Store) (sum int) {
	for range reads {
		sum += param.Get(store.Snapshot())
	}
	return sum
}
