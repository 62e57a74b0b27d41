// Package address joins processes that something else has started, such as Kubernetes, Docker Compose or a
// person. Rank 0 listens at an address that all know, and the others connect to it, in any order. A secret
// that they share keeps strangers out, and the connections are encrypted.
package address

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/components/rte/internal/exchange"
	"github.com/mca/mca/components/rte/internal/identity"
	"github.com/mca/mca/components/rte/internal/session"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// Component is rte/address. It outranks the launchers, and declines unless it is [Configured].
var Component = rte.Framework.Component("address", 80, open).Params(coordinator, size, rank, secret, session.Timeout).Version("1.0.0").CheckpointReady()

var (
	coordinator = config.New("rte_address_coordinator", "",
		"the host:port at which rank 0 listens and the other ranks reach it; setting it selects this component").Check(checkCoordinator).Level(2)
	size = config.New("rte_address_size", 0, "the number of ranks in the job; 0 is not set").Min(0).Max(identity.MaxRanks).Level(2)
	rank = config.New("rte_address_rank", -1, "this process's rank, from 0; -1 is not set").
		Min(-1).Max(identity.MaxRanks - 1).FromEnv("JOB_COMPLETION_INDEX").Level(2)
	secret = config.New("rte_address_secret", "", "a long random text that all ranks of the job share, and nobody else").Secret().Level(2)
)

// Configured reports whether settings, which must declare the component's parameters, make this process
// one rank of a job that it joins by address. It does not block, and is safe for concurrent use.
func Configured(settings *config.Snapshot) bool {
	// With a size alone, the coordinator was forgotten, or came from a variable that a script did not set.
	return strings.TrimSpace(coordinator.Get(settings)) != "" || size.Get(settings) > 1
}

func checkCoordinator(text string) error {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil
	}
	host, port, err := net.SplitHostPort(text)
	number, notPort := strconv.ParseUint(port, 10, 16)
	if err != nil || notPort != nil || number == 0 || host == "" || strings.ContainsAny(host, "/ \t") {
		return errors.New("want a host and a port from 1 to 65535, such as node0:7000 or [fd00::1]:7000")
	}
	return nil
}

func open(_ context.Context, h *framework.Host) (rte.Launcher, error) {
	settings := h.Snapshot()
	if !Configured(settings) {
		return nil, fmt.Errorf("%w: %s is not set", framework.ErrUnavailable, coordinator.Name())
	}
	place := identity.Place{Rank: rank.Get(settings), Size: size.Get(settings)}
	n := &network{coordinator: strings.TrimSpace(coordinator.Get(settings)), secret: []byte(strings.TrimSpace(secret.Get(settings)))}
	if err := checkComplete(place, n); err != nil {
		return nil, err
	}
	return exchange.OpenOver(h, place, n), nil
}

func checkComplete(place identity.Place, n *network) error {
	var problems []string
	if n.coordinator == "" {
		problems = append(problems, "set "+coordinator.Name()+" to rank 0's host:port")
	}
	if place.Size == 0 {
		problems = append(problems, "set "+size.Name()+" to the number of ranks")
	}
	if place.Rank < 0 {
		problems = append(problems, "set "+rank.Name()+" to this process's rank, from 0")
	}
	if place.Size > 0 && place.Rank >= place.Size {
		problems = append(problems, fmt.Sprintf("%s is %d, but with %s = %d the ranks are 0 to %d", rank.Name(), place.Rank, size.Name(), place.Size, place.Size-1))
	}
	if len(n.secret) == 0 {
		problems = append(problems, "set "+secret.Name()+" to a long random text, the same on every rank")
	}
	if problems != nil {
		return errors.New(strings.Join(problems, "; "))
	}
	return nil
}
