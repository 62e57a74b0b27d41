package main

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

// A class is one of the benchmark's problem sizes.
type class struct {
	// order is the number of rows and of columns.
	order int
	// nonzeros is the number of random entries in each of the vectors that the matrix is made from.
	nonzeros int
	shift    float64
	// published is the value of ζ that the benchmark gives.
	published float64
}

var classes = map[string]class{
	"S": {order: 1400, nonzeros: 7, shift: 10, published: 8.5971775078648},
	"A": {order: 14000, nonzeros: 11, shift: 20, published: 17.130235054029},
}

// random is the state of the benchmark's generator, which multiplies by 5¹³ modulo 2⁴⁶.
type random uint64

const seed random = 314159265

// next returns a number between 0 and 1.
func (r *random) next() float64 {
	const multiplier, modulus = 1220703125, 1 << 46
	*r = *r * multiplier % modulus
	return float64(*r) / modulus
}

// An entry is an element of a sparse vector, such as a row.
type entry struct {
	index int
	value float64
}

// randomVector returns the sparse vector of a number, whose own element is always 1/2.
func (c class) randomVector(r *random, number int) []entry {
	var vector []entry
	find := func(index int) int {
		return slices.IndexFunc(vector, func(e entry) bool { return e.index == index })
	}
	powerOfTwo := 1 << bits.Len(uint(c.order-1))
	for len(vector) < c.nonzeros {
		value := r.next()
		index := int(r.next() * float64(powerOfTwo))
		if index < c.order && find(index) < 0 {
			vector = append(vector, entry{index, value})
		}
	}
	if at := find(number); at >= 0 {
		vector[at].value = 0.5
		return vector
	}
	return append(vector, entry{number, 0.5})
}

// rows returns the matrix from one row up to another. The matrix is a weighted sum of the products of each random
// vector with its own transpose, plus a constant on the diagonal. Every rank draws all the vectors.
func (c class) rows(from, to int) [][]entry {
	// The weights fall geometrically from 1 towards least, which is also a bound on the eigenvalues before the shift.
	const least = 0.1
	rows := make([][]entry, to-from)
	for i := range rows {
		rows[i] = []entry{{from + i, least - c.shift}}
	}
	r := seed
	r.next() // the benchmark discards the first number
	weight, ratio := 1.0, math.Pow(least, 1/float64(c.order))
	for number := range c.order {
		vector := c.randomVector(&r, number)
		for _, row := range vector {
			if row.index < from || row.index >= to {
				continue
			}
			for _, column := range vector {
				rows[row.index-from] = append(rows[row.index-from], entry{column.index, weight * row.value * column.value})
			}
		}
		weight *= ratio
	}
	for i, row := range rows {
		rows[i] = addRepeats(row)
	}
	return rows
}

// addRepeats returns the entries in order, with one for each index.
func addRepeats(entries []entry) []entry {
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.index, b.index) })
	sums := make([]entry, 0, len(entries))
	for _, e := range entries {
		if last := len(sums) - 1; last >= 0 && sums[last].index == e.index {
			sums[last].value += e.value
		} else {
			sums = append(sums, e)
		}
	}
	return sums
}
