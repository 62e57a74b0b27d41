package bml_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mca/mca/components/bml"
	"github.com/mca/mca/components/btl"
)

type piece struct{ path, size int }

// share numbers its path by the field Transport.
func share(path int, weight float64, eagerLimit int) bml.Share {
	return bml.Share{Path: &bml.Path{Transport: path, Traits: btl.Traits{EagerLimit: eagerLimit}}, Weight: weight}
}

func stripe(length int, bulk ...bml.Share) (pieces []piece) {
	bml.Route{Bulk: bulk}.Stripe(length, func(path *bml.Path, size int) { pieces = append(pieces, piece{path.Transport, size}) })
	return pieces
}

func TestStripe(t *testing.T) {
	heavy, light := share(2, 0.75, 100), share(0, 0.25, 10)
	for name, c := range map[string]struct {
		length int
		want   []piece
	}{
		"nothing":                            {0, nil},
		"by weight":                          {4000, []piece{{2, 3000}, {0, 1000}}},
		"the remainder goes to the heaviest": {4003, []piece{{2, 3003}, {0, 1000}}},
		"too little to split":                {100, []piece{{2, 100}}},
		"just enough to split":               {101, []piece{{2, 76}, {0, 25}}},
	} {
		if got := stripe(c.length, heavy, light); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestStripesAddUp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		bulk, total := make([]bml.Share, 1+random.IntN(bml.MaxStripes)), 0.0
		for i := range bulk {
			bulk[i] = share(i, random.Float64(), random.IntN(1000))
			total += bulk[i].Weight
		}
		for i := range bulk {
			bulk[i].Weight /= total
		}
		length := random.Int() >> random.IntN(63)
		left, last := length, -1
		for _, p := range stripe(length, bulk...) {
			if p.size <= 0 || p.size > left || p.path <= last {
				t.Fatalf("%d bytes over %v gave the piece %v", length, bulk, p)
			}
			left, last = left-p.size, p.path
		}
		if left != 0 {
			t.Fatalf("%d of %d bytes got no path of %v", left, length, bulk)
		}
	}
}
