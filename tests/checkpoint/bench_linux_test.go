package checkpoint_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mca/mca/components/crcp"
	"github.com/mca/mca/components/pml"
)

// compare times two pieces of work in turn. Rank 0 prints the median time of each, in nanoseconds for
// each of its units, and the median of their ratios.
func (r rank) compare(turns, units int, ours, peer func()) {
	var times [3][]float64
	for turn := range turns {
		for _, which := range []int{turn % 2, 1 - turn%2} {
			start := time.Now()
			[]func(){ours, peer}[which]()
			times[which] = append(times[which], float64(time.Since(start))/float64(units))
		}
		times[2] = append(times[2], times[0][turn]/times[1][turn])
	}
	for _, series := range times {
		slices.Sort(series)
		if r.Rank() == 0 {
			fmt.Println(series[turns/2])
		}
	}
}

func report(b *testing.B, ranks int, role role, setting string, units ...string) {
	sums := make([]float64, len(units))
	for b.Loop() {
		for i, figure := range strings.Fields(newSite(b, ranks).run(role, setting).text) {
			sums[i] += must(strconv.ParseFloat(figure, 64))
		}
	}
	for i, unit := range units {
		b.ReportMetric(sums[i]/float64(b.N), unit)
	}
	b.ReportMetric(0, "ns/op")
}

// pingPong plays through bkmrk and through the bare pml, which is what none hands out. One pair of
// processes does both, since their places on the CPUs matter more than the difference does.
var pingPong = newRole(func(r rank) {
	const trips = 2000
	other, ball := pml.Envelope{Context: 2, Rank: 1 - r.Rank()}, make([]byte, 8)
	play := func(m pml.Messenger) func() {
		return func() {
			for stroke := range 2 * trips {
				if stroke%2 != r.Rank() {
					must(m.Recv(r.ctx, other, ball))
				} else if err := m.Send(r.ctx, other, ball, pml.Standard); err != nil {
					panic(err)
				}
			}
		}
	}
	r.must(pml.Framework.Use(r.Runtime(), func(bare pml.Messenger) error {
		return crcp.Framework.Use(r.Runtime(), func(c crcp.Coordinator) error {
			r.compare(501, 2*trips, play(c.Messenger()), play(bare))
			return nil
		})
	}))
})

func BenchmarkPingPong(b *testing.B) {
	report(b, 2, pingPong, "btl=self,sm", "bkmrk-ns", "none-ns", "ratio")
}

// save256 has the plain writes keep as many files as there are checkpoints. Its peak memory includes the state.
var save256 = newRole(func(r rank) {
	c, state := r.open(), bytes.Repeat([]byte("0123456789abcdef"), 256<<20/16)
	save := func() { r.must(c.Save(r.ctx, func(w io.Writer) error { return errorOf(w.Write(state)) })) }
	var files []string
	plain := func() {
		f := must(os.CreateTemp(filepath.Dir(os.Getenv("FOLDER")), "plain"))
		must(f.Write(state))
		r.must(f.Sync())
		r.must(f.Close())
		files = append(files, f.Name())
		if len(files) > crcp.Keep.Get(r.Runtime().Snapshot()) {
			r.must(os.Remove(files[0]))
			files = files[1:]
		}
	}
	save()
	plain()
	r.compare(7, int(time.Millisecond), save, plain)
	var usage syscall.Rusage
	r.must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	fmt.Println(usage.Maxrss >> 10)
})

func BenchmarkSave256MiB(b *testing.B) {
	units := []string{"save-ms", "plain-ms", "ratio", "peak-MiB"}
	b.Run("adding", func(b *testing.B) { report(b, 1, save256, "crcp_base_keep=8", units...) })
	b.Run("replacing", func(b *testing.B) { report(b, 1, save256, "crcp_base_keep=1", units...) })
}
