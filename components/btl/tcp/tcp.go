// Package tcp is the transport between hosts, over IPv4 and IPv6. A link is one connection, each end of
// which proves that it knows the two ranks' secret. Between hosts it then carries TLS 1.3, unless
// btl_tcp_encrypt is false.
//
// A job on one host uses loopback alone, unless btl_tcp_if_include names other interfaces. A job on
// several uses every other interface, unless btl_tcp_if_include or btl_tcp_if_exclude says otherwise.
// The component declines on systems other than Linux.
package tcp

import (
	"errors"
	"time"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/config"
)

const (
	highestPort = 65535
	mostLinks   = 64
)

var (
	// Each fragment is a system call, and at 128 KiB those cost a large message a third more time.
	params = btl.NewParams("tcp", 100, btl.Traits{EagerLimit: 65536, MaxSendSize: 1 << 20})

	encrypt = config.New("btl_tcp_encrypt", config.Auto, "encrypt and authenticate the traffic with TLS; auto means between hosts, and false is for a trusted network").
		Level(2)

	ifInclude     = config.New("btl_tcp_if_include", []string(nil), "use only these interfaces, given by name or as CIDR blocks")
	ifExclude     = config.New("btl_tcp_if_exclude", []string(nil), "between hosts, use all interfaces but these, given by name or as CIDR blocks")
	portMin       = config.New("btl_tcp_port_min_v4", 1024, "lowest port to listen on").Min(1).Max(highestPort).Level(2)
	portRange     = config.New("btl_tcp_port_range_v4", 64511, "how many ports to try, from the lowest up").Min(1).Max(highestPort).Level(2)
	portMin6      = config.New("btl_tcp_port_min_v6", 0, "lowest port to listen on for IPv6; 0 follows btl_tcp_port_min_v4").Min(0).Max(highestPort).Level(2)
	portRange6    = config.New("btl_tcp_port_range_v6", 0, "how many ports to try for IPv6; 0 follows btl_tcp_port_range_v4").Min(0).Max(highestPort).Level(2)
	disableFamily = config.New("btl_tcp_disable_family", "0", "4 leaves IPv4 addresses out, 6 leaves IPv6 addresses out, and 0 neither").
			Choices("0", "4", "6").Level(2)

	linkCount = config.New("btl_tcp_links", 1, "connections to a peer for each interface; all but the first carry only large messages").
			Min(1).Max(mostLinks).Level(4)
	useNagle   = config.New("btl_tcp_use_nagle", false, "let the kernel hold small frames back to send them together").Level(4)
	sendBuffer = config.New("btl_tcp_sndbuf", config.Size(0), "send buffer of a socket; 0 is 512 KiB within a host, and the kernel's choice between hosts").
			Max(config.GiB).Level(4)
	receiveBuffer  = config.New("btl_tcp_rcvbuf", config.Size(0), "receive buffer of a socket; 0 leaves it to the kernel").Max(config.GiB).Level(4)
	connectTimeout = config.New("btl_tcp_connect_timeout", 30*time.Second, "how long a connection may take to open and to prove who made it").
			Min(time.Millisecond).Level(4)
)

var oneInterfaceList = config.NewCheck(func(s *config.Snapshot) error {
	if len(ifInclude.Get(s)) > 0 && len(ifExclude.Get(s)) > 0 {
		return errors.New("set only one of btl_tcp_if_include and btl_tcp_if_exclude")
	}
	return nil
}, ifInclude, ifExclude)

// Component is btl/tcp. A btl_tcp_bandwidth of 0 means the interface's speed, or 100 if that is
// unknown, and a btl_tcp_latency of 0 means 100.
var Component = btl.Framework.Component("tcp", 10, open).
	Params(params.Descriptors()...).
	Params(ifInclude, ifExclude, disableFamily, portMin, portRange, portMin6, portRange6).
	Params(encrypt, linkCount, useNagle, sendBuffer, receiveBuffer, connectTimeout).
	Checks(oneInterfaceList).
	Version("1.0.0").
	CheckpointReady()
