package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A cell holds the times of one row in one case, and their ratio, for each pair of runs.
type cell struct{ ours, theirs, ratios []float64 }

func (c *cell) add(ours, theirs float64) {
	c.ours = append(c.ours, ours)
	c.theirs = append(c.theirs, theirs)
	c.ratios = append(c.ratios, ours/theirs)
}

func (c *cell) String() string {
	return fmt.Sprintf("%.2f (%s / %s)", median(c.ratios), rounded(median(c.ours)), rounded(median(c.theirs)))
}

type column struct {
	title string
	cells []cell
}

func (c column) summary() (geometricMean, worst float64) {
	var logs float64
	for _, cell := range c.cells {
		ratio := median(cell.ratios)
		logs += math.Log(ratio)
		worst = max(worst, ratio)
	}
	return math.Exp(logs / float64(len(c.cells))), worst
}

func printTable(rows []string, columns []column) {
	printRow := func(label string, text func(column) string) {
		fmt.Print("| ", label)
		for _, c := range columns {
			fmt.Print(" | ", text(c))
		}
		fmt.Println(" |")
	}
	printRow("Ratio (our µs / Open MPI's µs)", func(c column) string { return c.title })
	fmt.Println("|" + strings.Repeat("---|", 1+len(columns)))
	for i, row := range rows {
		printRow(label(row), func(c column) string { return c.cells[i].String() })
	}
	printRow("**geometric mean**", func(c column) string {
		mean, _ := c.summary()
		return fmt.Sprintf("**%.2f**", mean)
	})
	printRow("**worst case**", func(c column) string {
		_, worst := c.summary()
		return fmt.Sprintf("**%.2f**", worst)
	})
}

// label spells out a row, which is PATTERN:BYTES, or BYTES alone for the ping-pong.
func label(row string) string {
	pattern, number, found := strings.Cut(row, ":")
	if !found {
		pattern, number = "one way", row
	}
	size, _ := strconv.Atoi(number) // the rows are this program's own
	switch {
	case size == 0:
		return pattern
	case size >= 1<<20:
		return fmt.Sprintf("%s, %d MiB", pattern, size>>20)
	case size >= 1<<10:
		return fmt.Sprintf("%s, %d KiB", pattern, size>>10)
	}
	return fmt.Sprintf("%s, %d B", pattern, size)
}

// rounded gives about three digits, and no exponent.
func rounded(x float64) string {
	switch {
	case x < 10:
		return fmt.Sprintf("%.2f", x)
	case x < 100:
		return fmt.Sprintf("%.1f", x)
	}
	return fmt.Sprintf("%.0f", x)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
