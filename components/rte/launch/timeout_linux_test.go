package launch

import (
	"slices"
	"testing"
)

func TestFindCycle(t *testing.T) {
	for _, c := range []struct {
		waitsFor [][]int
		want     []int
	}{
		{[][]int{{1}, {0}}, []int{0, 1}},
		{[][]int{nil, {1}}, []int{1}},
		{[][]int{{1, 2}, nil, {3}, {1, 4}, {2}}, []int{2, 3, 4}},
		{[][]int{{1, 2}, {3}, {3}, nil}, nil},
		{[][]int{{-1, 5}}, nil},
	} {
		if got := findCycle(c.waitsFor); !slices.Equal(got, c.want) {
			t.Errorf("%v has the cycle %v, want %v", c.waitsFor, got, c.want)
		}
	}
}
