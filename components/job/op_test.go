package job_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/mca/mca/components/job"
)

// randomNumbers has any bits in an integer. A float is often one of the special values.
func randomNumbers[T job.Number](random *rand.Rand, count int) []T {
	values := make([]T, count)
	special := []float64{0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), math.NaN(), -math.NaN(), math.Float64frombits(0x7ffa << 48)}
	float := func() float64 {
		if random.IntN(3) == 0 {
			return special[random.IntN(len(special))]
		}
		return random.NormFloat64()
	}
	for i := range values {
		switch value := any(&values[i]).(type) {
		case *float32:
			*value = float32(float())
		case *float64:
			*value = float()
		case *complex64:
			*value = complex64(complex(float(), float()))
		case *complex128:
			*value = complex(float(), float())
		default:
			memory := job.Bytes(values[i : i+1])
			for at := range memory {
				memory[at] = byte(random.Uint32())
			}
		}
	}
	return values
}

func checkOp[T job.Number](t *testing.T, name string, op job.Op[T], model func(a, b T) T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, count := range []int{0, 1, 3, 4, 17, 32, 127, 128, 333} {
		// The first value puts the rest off any boundary, and the last must stay as it is.
		acc, next := randomNumbers[T](random, count+2), randomNumbers[T](random, count+2)
		want, nextBefore := slices.Clone(acc), slices.Clone(next)
		for i := 1; i <= count; i++ {
			want[i] = model(acc[i], next[i])
		}
		singly := slices.Clone(acc)
		for i := 1; i <= count; i++ {
			op(singly[i:i+1], next[i:i+1])
		}
		op(acc[1:count+1], next[1:count+1])
		// Algorithms cut the values at different places, which must not change even the bits of a NaN.
		if !bytes.Equal(job.Bytes(acc), job.Bytes(singly)) {
			t.Errorf("%s of %d values of %T gives other bits than one value at a time", name, count, acc[0])
		}
		// As text, all NaNs are alike and the two zeros are not.
		if fmt.Sprint(acc) != fmt.Sprint(want) || !bytes.Equal(job.Bytes(next), job.Bytes(nextBefore)) {
			t.Errorf("%s of %d values of %T:\ngot  %v\nwant %v", name, count, acc[0], acc, want)
		}
	}
}

func checkNumberOps[T job.Number](t *testing.T) {
	checkOp(t, "Sum", job.Sum[T], func(a, b T) T { return a + b })
	checkOp(t, "Product", job.Product[T], func(a, b T) T { return a * b })
}

func checkRealOps[T job.Real](t *testing.T) {
	checkNumberOps[T](t)
	checkOp(t, "Min", job.Min[T], func(a, b T) T { return min(a, b) })
	checkOp(t, "Max", job.Max[T], func(a, b T) T { return max(a, b) })
}

func TestBuiltInOpsAgreeWithGoOperators(t *testing.T) {
	for _, check := range []func(*testing.T){
		checkRealOps[int], checkRealOps[int8], checkRealOps[int16], checkRealOps[int32], checkRealOps[int64],
		checkRealOps[uint], checkRealOps[uint8], checkRealOps[uint16], checkRealOps[uint32], checkRealOps[uint64],
		checkRealOps[float32], checkRealOps[float64], checkRealOps[time.Duration],
		checkNumberOps[complex64], checkNumberOps[complex128],
	} {
		check(t)
	}
}

// benchmarkOp takes turns with copy on the same slices, and reports the ratio of the fastest bursts.
func benchmarkOp[T job.Number](b *testing.B, name string, op job.Op[T]) {
	for _, size := range []int{4 << 10, 64 << 10, 1 << 20} {
		b.Run(fmt.Sprintf("%s/%T/%d", name, T(0), size), func(b *testing.B) {
			count := size / len(job.Bytes([]T{0}))
			acc, next := slices.Repeat([]T{1}, count), slices.Repeat([]T{1}, count)
			burst := func(work job.Op[T]) time.Duration {
				began := time.Now()
				for range 4 << 20 / size {
					work(acc, next)
				}
				return time.Since(began)
			}
			combining, copying := time.Hour, time.Hour
			for b.Loop() {
				copying = min(copying, burst(func(acc, next []T) { copy(acc, next) }))
				combining = min(combining, burst(op))
			}
			b.ReportMetric(float64(combining)/float64(copying), "of-copy")
		})
	}
}

func benchmarkNumberOps[T job.Number](b *testing.B) {
	benchmarkOp(b, "Sum", job.Sum[T])
	benchmarkOp(b, "Product", job.Product[T])
}

func benchmarkRealOps[T job.Real](b *testing.B) {
	benchmarkNumberOps[T](b)
	benchmarkOp(b, "Min", job.Min[T])
	benchmarkOp(b, "Max", job.Max[T])
}

func BenchmarkOps(b *testing.B) {
	for _, benchmark := range []func(*testing.B){
		benchmarkRealOps[uint8], benchmarkRealOps[int16], benchmarkRealOps[int32], benchmarkRealOps[int64], benchmarkRealOps[uint64],
		benchmarkRealOps[float32], benchmarkRealOps[float64], benchmarkNumberOps[complex64], benchmarkNumberOps[complex128],
	} {
		benchmark(b)
	}
}
