package cluster_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mca/mca/tests/need"
)

// A byAddress is a job whose ranks share nothing but the cable and their settings.
type byAddress struct {
	t        *testing.T
	hosts    [2]need.Host
	settings string
	// names stands in for /etc/hosts. It begins empty, and no name server can be reached.
	names string
}

func newByAddress(t *testing.T, coordinator string, size int) byAddress {
	t.Parallel()
	j := byAddress{t: t, hosts: need.TwoHosts(t), names: filepath.Join(t.TempDir(), "hosts")}
	j.settings = fmt.Sprintf("rte_address_coordinator=%s rte_address_size=%d rte_address_secret=shared", coordinator, size)
	must(t, os.WriteFile(j.names, nil, 0o600))
	return j
}

// start gives the rank as Kubernetes does. The program asks for three ranks of its own, which must not start.
func (j byAddress) start(rank, host int, settings string) *process {
	const script = `mount --bind "$0" /etc/hosts; JOB_COMPLETION_INDEX=$1 exec $SELF report 3`
	return start(j.t, j.t.TempDir(), j.settings+" "+settings, j.hosts[host].Enter("unshare", "--mount", "sh", "-ec", script, j.names, fmt.Sprint(rank))...)
}

func TestAddressWhoseNameResolvesLate(t *testing.T) {
	j := newByAddress(t, "first.example:7000", 4)
	others := []*process{j.start(3, 1, ""), j.start(1, 0, "")}
	first := j.start(0, 0, "")
	j.start(2, 1, "rte_base_meeting_timeout=500ms").wantFailure("lookup first.example")
	must(t, os.WriteFile(j.names, []byte(j.hosts[0].Address+" first.example\n"), 0o600))
	j.start(2, 1, "rte_address_secret=another").wantFailure("wrong secret")
	for _, p := range append(others, j.start(2, 1, "")) {
		p.wantSuccess()
	}
	said, err := first.end()
	if err != nil || !strings.Contains(said, "turned a connection away") || !strings.HasSuffix(said, "address: east east west west\n") {
		t.Errorf("rank 0 ended with %v, and said\n%s", err, said)
	}
}

func TestAddressOverIPv6Alone(t *testing.T) {
	j := newByAddress(t, "[2001:db8::1]:7000", 2)
	for i, h := range j.hosts {
		h.Do(t, fmt.Sprintf("ip -4 address flush cable; ip -4 address flush lo; ip address add 2001:db8::%d/64 dev cable nodad", i+1))
	}
	second := j.start(1, 1, "")
	j.start(0, 0, "").wantSuccess("address: east west")
	second.wantSuccess()
}

func TestRankZeroOnBothHosts(t *testing.T) {
	j := newByAddress(t, "192.0.2.1:7000", 2)
	for _, p := range []*process{j.start(0, 1, ""), j.start(0, 0, "")} {
		p.wantFailure("two processes came as rank 0")
	}
}

func TestAddressOutlivesItsCoordinator(t *testing.T) {
	j := newByAddress(t, "192.0.2.1:7000", 3)
	var ranks []*process
	for rank := range 3 {
		settings := fmt.Sprintf("%s rte_base_survive=true rte_address_rank=%d", j.settings, rank)
		ranks = append(ranks, start(t, t.TempDir(), settings, j.hosts[rank%2].Enter(self, "outlive", "1")...))
	}
	if left := ranks[1].await("survivors: "); left != "2" {
		t.Errorf("%s ranks are left", left)
	}
}
