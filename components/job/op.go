package job

import (
	"hash/crc32"
	"reflect"
	"runtime"
	"slices"
	"strings"
)

// An Op combines next into acc, which is as long. It must be associative and commutative.
// A program's own Op is always given whole slices, as long as the reduction's values.
//
// All ranks of a reduction must give the same Op. They compare its name, which a function literal lacks.
type Op[T any] func(acc, next []T)

// Sum is the [Op] that adds.
func Sum[T Number](acc, next []T) {
	for i, v := range next[:len(acc)] {
		acc[i] += v
	}
}

// Product is the [Op] that multiplies.
func Product[T Number](acc, next []T) {
	for i, v := range next[:len(acc)] {
		acc[i] *= v
	}
}

// Min is the [Op] that keeps the lesser value, or a NaN.
func Min[T Real](acc, next []T) {
	for i, v := range next[:len(acc)] {
		acc[i] = min(acc[i], v)
	}
}

// Max is the [Op] that keeps the greater value, or a NaN.
func Max[T Real](acc, next []T) {
	for i, v := range next[:len(acc)] {
		acc[i] = max(acc[i], v)
	}
}

// An opName is the name of an Op's function, without type arguments. It is alike in every process.
type opName string

// unnamedOp stands for every function literal. The names that the compiler makes up for those depend
// on inlining, and so can differ between two uses of one literal.
const unnamedOp opName = "func"

func nameOf[T any](op Op[T]) opName {
	name := runtime.FuncForPC(reflect.ValueOf(op).Pointer()).Name()
	if strings.Contains(name, ".func") {
		return unnamedOp
	}
	return opName(name)
}

func (n opName) digest() int { return int(crc32.ChecksumIEEE([]byte(n))) }

var builtInOps = []opName{nameOf(Sum[int]), nameOf(Product[int]), nameOf(Min[int]), nameOf(Max[int])}

// elementwise reports whether the Op is known to be right on any part of the slices.
func (n opName) elementwise() bool { return slices.Contains(builtInOps, n) }
