package ob1

import (
	"slices"
	"testing"
	"time"
)

func TestWhichSendsOfABurstGoAtOnce(t *testing.T) {
	for name, c := range map[string]struct {
		count, size int
		pause       time.Duration
		want        []int
	}{
		"small":             {count: 140, size: 8, want: []int{0, 1, 65, 129}},
		"large":             {count: 10, size: 16 << 10, want: []int{0, 1, 5, 9}},
		"with work between": {count: 4, size: 8, pause: 3 * time.Microsecond, want: []int{0, 1, 2, 3}},
	} {
		var b burst
		var atOnce []int
		now := time.Now()
		for i := range c.count {
			if !b.holds(now, c.size) {
				atOnce = append(atOnce, i)
			}
			b.lastEnd = now
			now = now.Add(c.pause)
		}
		if !slices.Equal(atOnce, c.want) {
			t.Errorf("%s: sends %v went at once, want %v", name, atOnce, c.want)
		}
	}
}
