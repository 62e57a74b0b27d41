package cluster_test

import (
	"cmp"
	"fmt"
	"strconv"
	"testing"
	"time"
)

// BenchmarkStart starts ranks on this host that join their job and leave it. Growth is the time for each rank,
// over that in the smallest job. The peer starts as many processes, each of which is a job of one.
func BenchmarkStart(b *testing.B) {
	timed := func(b *testing.B, argv ...string) float64 {
		began := time.Now()
		start(b, b.TempDir(), "", argv...).wantSuccess()
		return time.Since(began).Seconds()
	}
	var smallest float64
	for _, ranks := range []int{16, 64, 256} {
		b.Run(fmt.Sprint("ranks=", ranks), func(b *testing.B) {
			var together, apart float64
			for b.Loop() {
				together += timed(b, self, "join", strconv.Itoa(ranks))
				apart += timed(b, "sh", "-c", `for i in $(seq $0); do $SELF join 1 & done; wait`, strconv.Itoa(ranks))
			}
			perJob := together / float64(b.N)
			perRank := perJob / float64(ranks)
			smallest = cmp.Or(smallest, perRank)
			b.ReportMetric(perJob*1e9, "ns/op")
			b.ReportMetric(perRank*1e3, "ms/rank")
			b.ReportMetric(perRank/smallest, "growth")
			b.ReportMetric(together/apart, "x-apart")
		})
	}
}
