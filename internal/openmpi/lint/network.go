package lint

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/params"
	"github.com/mca/mca/internal/openmpi/rank"
	"github.com/mca/mca/internal/openmpi/source"
	"github.com/mca/mca/internal/printable"
)

// These rules judge the interfaces and ports of btl/tcp, and of oob/tcp (out of band), over which
// mpirun talks to its daemons.

const highestPort = 65535

// tcpSetting returns the winner of a parameter of btl/tcp, unless that component is out.
func tcpSetting(r *rank.Result, name string) *source.Entry {
	if !r.Usable("btl", "tcp") {
		return nil
	}
	return validWinner(r, "btl_tcp_"+name)
}

func oobSetting(r *rank.Result, name string) *source.Entry {
	return launcherSetting(r, "oob_tcp_"+name, params.PRRTEPrefix+"oob_tcp_"+name, params.PRRTEPrefix+"prte_"+name)
}

// interfaceForms: an item that starts with a letter is a name, and any other must be a block of addresses.
func interfaceForms(r *rank.Result) (problems []config.Problem) {
	for _, e := range []*source.Entry{tcpSetting(r, "if_include"), tcpSetting(r, "if_exclude"), oobSetting(r, "if_include"), oobSetting(r, "if_exclude")} {
		if e == nil {
			continue
		}
		for _, item := range params.SplitList(e.Raw) {
			if fault := interfaceFault(e, item); fault != "" {
				problems = append(problems, errorAt(e, fault)...)
				break
			}
		}
	}
	return problems
}

func interfaceFault(e *source.Entry, item string) string {
	address, err := netip.ParseAddr(item)
	block, _, isBlock := strings.Cut(item, "/")
	switch {
	case err == nil && address.Is4():
		network, _ := address.Prefix(24)
		return "Open MPI ignores the address " + item + ", since it lacks the length of its network; write a block such as " + network.String()
	case strings.HasPrefix(item, "^"):
		return "Open MPI ignores " + printable.Quote(item) + ", since ^ excludes only components; list the interfaces to leave out in " +
			strings.Replace(printable.Cut(e.Key), "include", "exclude", 1)
	case strings.ContainsAny(item, "*?"):
		return "Open MPI knows no patterns, so " + printable.Quote(item) + " matches no interface; write whole names, or a block such as 192.0.2.0/24"
	case isBlock && strings.Trim(block, "0123456789.") == "" && strings.Count(block, ".") != 3:
		return "Open MPI ignores " + printable.Quote(item) + ", since a block needs all four numbers, as 192.0.2.0/24 has"
	}
	return ""
}

// loopbackNotExcluded: the default list keeps loopback out, and a list that is set replaces it.
// It is a warning, since a job on one host runs.
func loopbackNotExcluded(r *rank.Result) []config.Problem {
	e := tcpSetting(r, "if_exclude")
	if e == nil || r.Winner("btl_tcp_if_include") != nil || slices.ContainsFunc(params.SplitList(withCommas(e.Intended)), coversLoopback) {
		return nil
	}
	return warningAt(e, "it replaces the default list and so lets loopback in, over which a job on several hosts hangs or fails; write "+
		e.Spell(e.Key, strings.TrimSuffix("lo,"+e.Raw, ",")))
}

func coversLoopback(item string) bool {
	block, err := netip.ParsePrefix(item)
	return item == "lo" || item == "lo0" || strings.HasPrefix(item, "127.") || err == nil && block.Contains(netip.AddrFrom4([4]byte{127, 0, 0, 1}))
}

// bothLauncherInterfaceLists is bothInterfaceLists for PRRTE.
func bothLauncherInterfaceLists(r *rank.Result) []config.Problem {
	include, exclude := oobSetting(r, "if_include"), oobSetting(r, "if_exclude")
	if include == nil || exclude == nil || include.Raw == "" || exclude.Raw == "" {
		return nil
	}
	return errorAt(exclude, "mpirun refuses it beside "+include.String()+" ("+placeOf(include, exclude)+"); set only one of the two")
}

// transportPorts: btl/tcp listens on the first free one of a number of ports, from the lowest up.
func transportPorts(r *rank.Result) []config.Problem {
	lowestEntry, countEntry := tcpSetting(r, "port_min_v4"), tcpSetting(r, "port_range_v4")
	lowest, _ := strconv.Atoi(r.Value("btl_tcp_port_min_v4"))
	count, _ := strconv.Atoi(r.Value("btl_tcp_port_range_v4"))
	switch {
	case lowestEntry != nil && lowest > highestPort:
		return errorAt(lowestEntry, "no port is above 65535, so btl/tcp finds none to listen on")
	case countEntry != nil && count < 1:
		return errorAt(countEntry, "this is the number of ports, so btl/tcp finds none to listen on; write at least the number of processes on a host")
	case countEntry != nil && lowestEntry != nil && lowest > 1024 && count > lowest && lowest+count > highestPort+1:
		return warningAt(countEntry, "this is the number of ports, not the last one; to end at port "+strconv.Itoa(count)+", write "+
			countEntry.Spell(countEntry.Key, strconv.Itoa(count-lowest+1)))
	}
	return nil
}

func launcherPorts(r *rank.Result) []config.Problem {
	static, dynamic := oobSetting(r, "static_ipv4_ports"), oobSetting(r, "dynamic_ipv4_ports")
	if static != nil && dynamic != nil && static.Raw != "" && dynamic.Raw != "" {
		return errorAt(dynamic, "mpirun refuses it beside "+static.String()+" ("+placeOf(static, dynamic)+"); set only one of the two")
	}
	if dynamic == nil {
		return nil
	}
	from, to, _ := strings.Cut(dynamic.Raw, "-")
	first, _ := strconv.Atoi(from)
	if last, err := strconv.Atoi(to); err == nil && last < first {
		return errorAt(dynamic, "the range is empty, and mpirun crashes on it; write "+dynamic.Spell(dynamic.Key, to+"-"+from))
	}
	return nil
}
