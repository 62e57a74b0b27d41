package identity

import (
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/mca/mca/framework"
)

var pmi = Variables{launcher: "a PMI-1 launcher", marker: "PMI_FD", rank: "PMI_RANK", size: "PMI_SIZE"}

// ErrNoSocket is wrapped, with [framework.ErrUnavailable], when PMI_FD outlived its descriptor.
var ErrNoSocket = errors.New("names no socket that this process inherited")

// PMI is [Variables.Read] for PMI-1. It also returns the socket, which it leaves as it is.
func PMI() (place Place, socket int, err error) {
	if os.Getenv("PMI_PORT") != "" && os.Getenv(pmi.marker) == "" {
		return Place{}, 0, errors.New("the launcher offers PMI_PORT, but only PMI_FD is supported: start it without -pmi-port")
	}
	place, err = pmi.Read()
	if err != nil {
		return Place{}, 0, err
	}
	socket, err = Number(pmi.marker, 0, math.MaxInt32)
	if err != nil {
		return Place{}, 0, err
	}
	if socketOfSlurmShell(socket) {
		return Place{}, 0, errSlurmShell
	}
	if !inheritedSocket(socket) {
		return Place{}, 0, fmt.Errorf("%w: %s=%d %w", framework.ErrUnavailable, pmi.marker, socket, ErrNoSocket)
	}
	return place, socket, nil
}
