package collective

import (
	"testing"

	"github.com/mca/mca/components/rte"
)

// DealToHosts makes rank i seem to be on host i%hosts until the test ends.
func DealToHosts(t *testing.T, hosts int) {
	actual := onThisHost
	t.Cleanup(func() { onThisHost = actual })
	onThisHost = func(r *rte.Roster, rank int) bool { return rank%hosts == r.Rank()%hosts }
}
