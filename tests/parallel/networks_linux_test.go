package parallel_test

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mca/mca/tests/need"
)

// onTwoHosts plans a job with one rank on each host. Before it joins, each rank runs a shell script,
// in which $N is 1 on the east host and 2 on the west one.
func onTwoHosts(t *testing.T, script, settings string) plan {
	return plan{ranks: 2, under: srunOnTwoHosts, settings: "rte_base_meeting_folder=. " + settings, prepare: func(int) {
		if out, err := exec.Command("sh", "-ec", "N=$((SLURM_PROCID + 1)); "+script).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", script, err, out)
		}
	}}
}

// captureCable returns a function that gives the packets that have crossed this host's cable since.
func captureCable(r rank) (packets func() []byte) {
	cable, err := net.InterfaceByName("cable")
	r.must(err)
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	r.must(err)
	const everyProtocol = unix.ETH_P_ALL << 8 // in the network's byte order
	r.must(unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: everyProtocol, Ifindex: cable.Index}))
	return func() (all []byte) {
		defer unix.Close(fd)
		for packet := make([]byte, 128*kib); ; {
			n, err := unix.Read(fd, packet)
			if err != nil {
				return all
			}
			all = append(all, packet[:n]...)
		}
	}
}

func TestTrafficBetweenHostsIsEncrypted(t *testing.T) {
	each(t, map[string]string{"by default": "", "unless turned off": "btl_tcp_encrypt=false"}, func(t *testing.T, _, settings string) {
		run(t, onTwoHosts(t, "", settings), func(r rank) {
			const size = 4 * kib
			packets := captureCable(r)
			r.barrier()
			r.passRound(size)
			r.barrier()
			captured := packets()
			r.expect(len(captured) > 2*size, "only %d bytes were captured", len(captured))
			readable := bytes.Contains(captured, noise(0, size)[100:116])
			r.expect(readable == (settings != ""), "readable = %v", readable)
		})
	})
}

func TestHostsThatCannotBeJoined(t *testing.T) {
	each(t, map[string]struct{ script, west, want string }{
		"encryption":        {"", "btl_tcp_encrypt=false", "btl_tcp_encrypt is (auto here and false|false here and auto) there"},
		"families":          {addIPv6 + "[ $N = 2 ] || ip -4 address flush cable", "btl_tcp_disable_family=6", "no path joins.*2001:db8::1"},
		"no family is left": {"", "btl_tcp_disable_family=4", "btl_tcp_disable_family = 4 leaves none"},
	}, func(t *testing.T, _ string, c struct{ script, west, want string }) {
		if isRank && os.Getenv("SLURM_PROCID") == "1" {
			name, value, _ := strings.Cut(c.west, "=")
			must(t, os.Setenv("OMPI_MCA_"+name, value))
		}
		j := start(t, onTwoHosts(t, c.script, ""), func(rank) { t.Fatal("the job started") })
		j.wantFailure()
		if j.count(c.want) == 0 {
			t.Errorf("no rank said %q", c.want)
		}
	})
}

const (
	addIPv6  = "ip address add 2001:db8::$N/64 dev cable nodad; "
	onlyIPv6 = "ip -4 address flush cable; ip -4 address flush lo; "
)

// socketsAt lists this host's TCP sockets in a state, as "address:port".
func socketsAt(r rank, state string) string {
	out, err := exec.Command("ss", "--no-header", "--numeric", "--tcp", "state", state).Output()
	r.must(err)
	var local []string
	for line := range strings.Lines(string(out)) {
		local = append(local, strings.Fields(line)[2])
	}
	return strings.Join(local, " ")
}

func TestIPv6BetweenHosts(t *testing.T) {
	type network struct {
		script, settings string
		// connected starts the address of each host's end of the link, and listening is among its ports.
		connected, listening string
	}
	each(t, map[string]network{
		"alone": {addIPv6 + onlyIPv6, "btl_tcp_port_min_v4=7000", "[2001:db8::", "]:7000"},
		"routed": {
			onlyIPv6 + "ip address add 2001:db8:$N::1/64 dev cable nodad; ip -6 route add default dev cable",
			"btl_tcp_port_min_v6=7100 btl_tcp_port_range_v6=1", "[2001:db8:", "]:7100",
		},
		"beside IPv4":   {addIPv6, "", "192.0.2.", "[2001:db8::"},
		"by its subnet": {addIPv6 + "ip address add fd00::$N/64 dev cable nodad", "btl_tcp_if_include=fd00::/8", "[fd00::", "[fd00::"},
		"IPv4 disabled": {addIPv6, "btl_tcp_disable_family=4", "[2001:db8::", "[2001:db8::"},
		"with a tentative address": {
			"echo 1000 >/proc/sys/net/ipv6/conf/cable/dad_transmits; ip address add 2001:db8::$N/64 dev cable", "", "192.0.2.", "192.0.2.",
		},
	}, func(t *testing.T, _ string, n network) {
		run(t, onTwoHosts(t, n.script, n.settings), func(r rank) {
			r.wantCarrier("tcp")
			connected, listening := socketsAt(r, "established"), socketsAt(r, "listening")
			r.expect(strings.HasPrefix(connected, n.connected) && strings.Contains(listening, n.listening),
				"connected at %s, and listening at %s", connected, listening)
			r.barrier()
		})
	})
}

func TestOneHostWithOnlyIPv6(t *testing.T) {
	t.Parallel()
	under := func(t *testing.T, ranks int) []string {
		alone := need.TwoHosts(t)[0]
		alone.Do(t, onlyIPv6)
		return alone.Enter(ours(t, ranks)...)
	}
	run(t, plan{ranks: 2, under: under, settings: transports["tcp"]}, func(r rank) { r.wantCarrier("tcp") })
}
