package job

import (
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/mca/mca/components/collective"
	"github.com/mca/mca/components/job/internal/vector"
)

// Real is the numbers that have an order.
type Real interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Number is the types that [Bytes], [Sum] and [Product] take.
type Number interface {
	Real | ~complex64 | ~complex128
}

// An Op combines next into acc, which is as long. It must be associative and commutative.
// A program's own Op is always given whole slices, as long as the reduction's values.
//
// All ranks of a reduction must give the same Op. They compare its name, which a function literal lacks.
type Op[T any] func(acc, next []T)

// Sum is the [Op] that adds.
func Sum[T Number](acc, next []T) {
	acc, next = vector.Combine(vector.Sum, acc, next)
	for i, v := range next {
		acc[i] += v
	}
}

// Product is the [Op] that multiplies.
func Product[T Number](acc, next []T) {
	acc, next = vector.Combine(vector.Product, acc, next)
	for i, v := range next {
		acc[i] *= v
	}
}

// Min is the [Op] that keeps the lesser value, or a NaN.
func Min[T Real](acc, next []T) {
	acc, next = vector.Combine(vector.Min, acc, next)
	for i, v := range next {
		acc[i] = min(acc[i], v)
	}
}

// Max is the [Op] that keeps the greater value, or a NaN.
func Max[T Real](acc, next []T) {
	acc, next = vector.Combine(vector.Max, acc, next)
	for i, v := range next {
		acc[i] = max(acc[i], v)
	}
}

// name returns that of the function, without type arguments. It is the same in every process.
func (op Op[T]) name() string {
	name := runtime.FuncForPC(reflect.ValueOf(op).Pointer()).Name()
	// The compiler's names for function literals depend on inlining, and so can differ between two uses of one.
	if strings.Contains(name, ".func") {
		return "func"
	}
	return name
}

var builtInOps = []string{Op[int](Sum[int]).name(), Op[int](Product[int]).name(), Op[int](Min[int]).name(), Op[int](Max[int]).name()}

// knownOps has an opInfo for the code address of each Op so far, as finding a name takes longer than a small reduction.
var knownOps sync.Map

type opInfo struct {
	name    string
	builtIn bool
}

func (op Op[T]) describe() collective.Op[T] {
	address := reflect.ValueOf(op).Pointer()
	known, ok := knownOps.Load(address)
	if !ok {
		name := op.name()
		known, _ = knownOps.LoadOrStore(address, opInfo{name, slices.Contains(builtInOps, name)})
	}
	info := known.(opInfo)
	return collective.Op[T]{Combine: op, Name: info.name, Elementwise: info.builtIn}
}
