package tcp

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
)

// endpoints reads "name=address/bits" items.
func endpoints(text string) (all []endpoint) {
	for item := range strings.FieldsSeq(text) {
		name, network, _ := strings.Cut(item, "=")
		all = append(all, endpoint{Name: name, Network: netip.MustParsePrefix(network)})
	}
	return all
}

func TestChoose(t *testing.T) {
	host := endpoints("lo=127.0.0.1/8 eth0=10.0.0.1/24 ib0=192.168.1.1/24")
	for _, c := range []struct {
		include, exclude string
		oneHost          bool
		want             string
	}{
		{"", "", true, "[lo] []"},
		{"", "", false, "[eth0 ib0] []"},
		{"", "ib0", true, "[lo] []"},
		{"", "lo docker0", true, "[lo] [docker0]"},
		{"eth0", "", true, "[eth0] []"},
		{"192.168.7.7/16 127.0.0.1 eth9 10.0.0.0/33", "", false, "[lo ib0] [eth9 10.0.0.0/33]"},
		{"", "10.0.0.0/8 sppp", false, "[lo ib0] [sppp]"},
	} {
		chosen, unmatched := choose(host, strings.Fields(c.include), strings.Fields(c.exclude), c.oneHost)
		var names []string
		for _, e := range chosen {
			names = append(names, e.Name)
		}
		if got := fmt.Sprint(names, unmatched); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestChooseAmongBothFamilies(t *testing.T) {
	host := endpoints("lo=127.0.0.1/8 eth0=10.0.0.1/24 lo=::1/128 eth0=2001:db8::a/64 eth1=fd00::1/64")
	for _, c := range []struct{ include, exclude, want string }{
		{"", "", "[eth0 10.0.0.1/24 eth0 2001:db8::a/64 eth1 fd00::1/64] []"},
		{"eth0", "", "[eth0 10.0.0.1/24 eth0 2001:db8::a/64] []"},
		{"10.0.0.0/8", "", "[eth0 10.0.0.1/24] []"},
		{"fc00::/7 2001:DB8:0::A fd01::/64", "", "[eth0 2001:db8::a/64 eth1 fd00::1/64] [fd01::/64]"},
		{"", "127.0.0.1/8 10.0.0.0/24", "[eth1 fd00::1/64] []"},
		{"", "lo 2001:db8::/32", "[eth0 10.0.0.1/24 eth1 fd00::1/64] []"},
	} {
		if got := fmt.Sprint(choose(host, strings.Fields(c.include), strings.Fields(c.exclude), false)); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestFindPaths(t *testing.T) {
	names := func(paths []path) (all []string) {
		for _, p := range paths {
			all = append(all, p.from.Name+"-"+p.to.Name)
		}
		return all
	}
	for _, c := range []struct {
		mine, unchosen, theirs string
		sameHost               bool
		want                   string
	}{
		{"lo=127.0.0.1/8", "", "lo=127.0.0.1/8", true, "[lo-lo] []"},
		{"lo=127.0.0.1/8 a=10.0.0.1/24", "", "lo=127.0.0.2/8", false, "[] []"},
		{"a=10.0.0.1/24 b=10.0.1.1/24", "", "x=10.0.1.2/24 y=10.0.0.2/24", false, "[a-y b-x] [a-x b-y]"},
		{"a=10.0.0.1/24 b=10.0.0.2/24", "", "x=10.0.0.3/24 y=10.0.0.4/24", false, "[a-x b-y] [a-y b-x]"},
		{"br=172.17.0.1/16 a=10.0.0.1/24", "", "br=172.17.0.1/16 x=10.9.0.1/24", false, "[] [a-x]"},
		{"a=10.0.0.1/24", "br=172.17.0.1/16", "br=172.17.0.1/16", false, "[] []"},
		{"a=fd00::1/64 b=fd01::1/64", "", "x=fd01::2/64", false, "[b-x] [a-x]"},
		{"a=10.0.0.1/24", "", "x=fd00::2/64", false, "[] []"},
		{"a=10.0.0.1/24 a=fd00::1/64", "", "x=10.0.0.2/24 x=fd00::2/64", false, "[a-x] [a-x]"},
		{"lo=::1/128 a=fd00::1/128", "", "lo=::1/128 x=fd00::2/128", false, "[] [a-x]"},
	} {
		direct, routed := findPaths(endpoints(c.mine), endpoints(c.theirs), endpoints(c.mine+" "+c.unchosen), c.sameHost)
		if got := fmt.Sprint(names(direct), names(routed)); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
