package tcp

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
)

// An endpoint is one address of an interface, and the port that a rank listens on there.
type endpoint struct {
	Name    string
	Network netip.Prefix // not masked: its address is the interface's
	Port    uint16
}

func (e endpoint) ip() netip.Addr { return e.Network.Addr() }
func (e endpoint) String() string { return fmt.Sprintf("%s %s", e.Name, e.Network) }

// family is the version of IP, as the parameters spell it.
func (e endpoint) family() string {
	if e.ip().Is4() {
		return "4"
	}
	return "6"
}

// hostEndpoints returns the addresses of the interfaces that are up, IPv4 first, which is thus preferred.
// IPv6's link-local ones are left out: every interface has one in the same subnet, whatever it is joined to.
func hostEndpoints() ([]endpoint, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	var all []endpoint
	for _, device := range interfaces {
		if device.Flags&net.FlagUp == 0 {
			continue
		}
		addresses, err := device.Addrs()
		if err != nil {
			return nil, err
		}
		for _, address := range addresses {
			network, err := netip.ParsePrefix(address.String())
			if err == nil && (network.Addr().Is4() || !network.Addr().IsLinkLocalUnicast()) {
				all = append(all, endpoint{Name: device.Name, Network: network})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b endpoint) int { return strings.Compare(a.family(), b.family()) })
	return all, nil
}

// matches reports whether an item of an interface list means e.
func (e endpoint) matches(item string) bool {
	if block, err := netip.ParsePrefix(item); err == nil {
		return block.Contains(e.ip())
	}
	if ip, err := netip.ParseAddr(item); err == nil {
		return ip == e.ip()
	}
	return item == e.Name
}

// excluded reports whether a list shuts e out. An interface that loses all its IPv4 addresses loses
// its IPv6 ones too: whoever excludes its subnet means to keep the traffic off that network.
func (e endpoint) excluded(exclude []string, host []endpoint) bool {
	listed := func(e endpoint) bool { return slices.ContainsFunc(exclude, e.matches) }
	var hasIPv4, keepsIPv4 bool
	for _, other := range host {
		if other.Name == e.Name && other.ip().Is4() {
			hasIPv4, keepsIPv4 = true, keepsIPv4 || !listed(other)
		}
	}
	return listed(e) || hasIPv4 && !keepsIPv4
}

// choose applies the interface lists, and also returns their items that match nothing.
// A job on one host disregards exclude, which usually names loopback for the sake of other jobs.
func choose(all []endpoint, include, exclude []string, oneHost bool) (chosen []endpoint, unmatched []string) {
	for _, e := range all {
		wanted := e.ip().IsLoopback() == oneHost
		if len(include) > 0 {
			wanted = slices.ContainsFunc(include, e.matches)
		} else if len(exclude) > 0 && !oneHost {
			wanted = !e.excluded(exclude, all)
		}
		if wanted {
			chosen = append(chosen, e)
		}
	}
	for _, item := range slices.Concat(include, exclude) {
		if !slices.ContainsFunc(all, func(e endpoint) bool { return e.matches(item) }) {
			unmatched = append(unmatched, item)
		}
	}
	return chosen, unmatched
}

// A path is a way from one of this rank's endpoints to one of a peer's.
type path struct{ from, to endpoint }

// findPaths returns the paths within a subnet, which share no interface, and all others that may work.
// host is every address of this host, chosen or not.
func findPaths(mine, theirs, host []endpoint, sameHost bool) (direct, routed []path) {
	// Between hosts, an address that both have leads back to the sender, as a container bridge's does.
	leadsBack := func(e endpoint, otherHost []endpoint) bool {
		return e.ip().IsLoopback() || slices.ContainsFunc(otherHost, func(o endpoint) bool { return o.ip() == e.ip() })
	}
	for _, from := range mine {
		for _, to := range theirs {
			taken := slices.ContainsFunc(direct, func(p path) bool { return p.from.Name == from.Name || p.to.Name == to.Name })
			switch {
			case from.family() != to.family():
			case !sameHost && (leadsBack(from, theirs) || leadsBack(to, host)):
			case !taken && from.Network.Contains(to.ip()) && to.Network.Contains(from.ip()):
				direct = append(direct, path{from, to})
			default:
				routed = append(routed, path{from, to})
			}
		}
	}
	return direct, routed
}

// speed returns the interface's Mbit/s, or 0 if it states none.
func (e endpoint) speed() int {
	text, _ := os.ReadFile("/sys/class/net/" + e.Name + "/speed")
	speed, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return max(speed, 0)
}
