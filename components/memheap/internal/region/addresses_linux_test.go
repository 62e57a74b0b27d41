package region

import (
	"testing"
	"unsafe"
)

func TestQuarantineKeepsTheNewestAddressesAndNoMore(t *testing.T) {
	const kept = 4
	pool := &addressPool{maxViews: 1, maxQuarantined: kept * arenaSize}
	lastTaken := map[*byte]int{}
	for round := range 100 {
		addresses, arena, err := pool.take(arenaSize-HugePageSize, HugePageSize)
		if err != nil {
			t.Fatal(err)
		}
		start := unsafe.SliceData(addresses)
		if earlier, seen := lastTaken[start]; seen && round-earlier <= kept {
			t.Fatalf("round %d has the addresses of round %d", round, earlier)
		}
		lastTaken[start] = round
		if err := pool.giveBack(addresses, arena); err != nil {
			t.Fatal(err)
		}
	}
	if len(pool.quarantined) != kept+1 {
		t.Errorf("%d arenas are in quarantine, want %d", len(pool.quarantined), kept+1)
	}
}
