package rte

import (
	"context"
	"crypto/ecdh"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"

	"github.com/mca/mca/components/rte/agree"
)

// A Roster says who is in a job. Its methods are safe for concurrent use, and only those of the
// Launcher block.
type Roster struct {
	Launcher
	// OnLoss, if it is not nil, is for the pml to call just before its calls fail because a rank is lost.
	OnLoss func(rank int)
	// OnMiss is the same for the first call that fails because it needs a rank that has left.
	OnMiss func(rank int)

	members []introduction
	private *ecdh.PrivateKey
}

type introduction struct {
	Host string
	// Machine is the same for ranks that share a kernel and a loopback interface.
	Machine   string
	PublicKey []byte
}

// NewRoster introduces the ranks of a job to each other. It is one [Launcher.Exchange], which every rank
// must make, and blocks and fails as that does.
func NewRoster(ctx context.Context, launcher Launcher) (*Roster, error) {
	private, err := ecdh.X25519().GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	// Where there is no /proc, both are empty and the host's name decides.
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	network, _ := os.Readlink("/proc/self/ns/net")
	me := introduction{Host: host, Machine: host + string(boot) + network, PublicKey: private.PublicKey().Bytes()}
	members, err := Exchange(ctx, launcher, me)
	if err != nil {
		return nil, err
	}
	return &Roster{Launcher: launcher, members: members, private: private}, nil
}

// Exchange is [Launcher.Exchange] for a value that JSON can carry. It blocks and fails as that does.
func Exchange[T any](ctx context.Context, launcher Launcher, mine T) ([]T, error) {
	return agree.Gather(ctx, launcher, mine, nil)
}

// Local reports whether rank runs on this host. This process's own rank does.
func (r *Roster) Local(rank int) bool { return r.members[rank].Machine == r.members[r.Rank()].Machine }

// LocalRanks returns the ranks on this host, in order.
func (r *Roster) LocalRanks() []int {
	var ranks []int
	for rank := range r.members {
		if r.Local(rank) {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

// Describe names a rank and its host, for a message.
func (r *Roster) Describe(rank int) string {
	return fmt.Sprintf("rank %d on %q", rank, r.members[rank].Host)
}

// Secret returns 32 bytes that only this process and rank know. Each derives them from the other's
// public key, so they never travel, not even through the launcher.
func (r *Roster) Secret(rank int) ([]byte, error) {
	public, err := ecdh.X25519().NewPublicKey(r.members[rank].PublicKey)
	if err != nil {
		return nil, err
	}
	shared, err := r.private.ECDH(public)
	if err != nil {
		return nil, err
	}
	return hkdf.Key(sha256.New, shared, nil, "mca job secret", sha256.Size)
}
