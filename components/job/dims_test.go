package job

import (
	"slices"
	"testing"
)

func TestChooseDims(t *testing.T) {
	for _, c := range []struct {
		ranks      int
		dims, want []int
	}{
		{1, []int{0, 0}, []int{1, 1}},
		{7, []int{0, 0}, []int{7, 1}},
		{72, []int{0, 0}, []int{9, 8}},
		{16, []int{0, 0, 0}, []int{4, 2, 2}},
		{360, []int{0, 0, 0}, []int{9, 8, 5}},
		{12, []int{0, 2, 0}, []int{3, 2, 2}},
		{6, []int{2, 3}, []int{2, 3}},
		{6, []int{2, 2}, nil},
		{6, []int{3}, nil},
		{6, []int{4, 0}, nil},
		{6, []int{-2, -3}, nil},
		{1, nil, nil},
	} {
		got, err := chooseDims(c.dims, c.ranks)
		if !slices.Equal(got, c.want) || (err != nil) != (c.want == nil) {
			t.Errorf("%+v gave %v, %v", c, got, err)
		}
	}
}
