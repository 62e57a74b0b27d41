package exchange

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/mca/mca/components/internal/nfs"
	"github.com/mca/mca/components/rte/internal/session"
)

// A folder makes each round in a private folder that lasts only as long as the round:
//
//  1. Rank 0 makes it, and writes a random round ID.
//  2. Each other rank writes a contribution, which repeats the round ID and adds a random nonce.
//  3. Rank 0 writes the result, with the nonces.
//  4. Each other rank reads that, and removes its contribution.
//  5. Rank 0 removes the folder, for which the others wait.
//
// Stale files have the wrong round ID or nonce, so they are passed over.
type folder struct {
	setup
	dir privateDir
}

const (
	roundFile, resultFile = "round", "result"
	// filePause is the longest time between two looks at the folder.
	filePause = 100 * time.Millisecond
)

// A contribution is what a rank gives to a round.
type contribution struct {
	claim
	RoundID string
	Value   []byte
}

// An announcement is a result, with the nonces of the contributions that it answers.
type announcement struct {
	result
	Nonces []string
}

func newFolder(p setup, shared, name string, sealed bool) (session.Conn, error) {
	shared, err := filepath.Abs(shared)
	if err == nil {
		_, err = nfs.Stat(shared + "/.")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Folder.Name(), err)
	}
	return &folder{setup: p, dir: newPrivateDir(filepath.Join(shared, name), sealed)}, nil
}

func (f *folder) Close(context.Context) error { return nil }

func (f *folder) Exchange(ctx context.Context, mine []byte) ([][]byte, error) {
	if f.Rank == 0 {
		return f.exchangeAsRankZero(ctx, mine)
	}
	return f.exchangeWithRankZero(ctx, mine)
}

func (f *folder) exchangeAsRankZero(ctx context.Context, mine []byte) ([][]byte, error) {
	if err := f.dir.create(); err != nil {
		return nil, fmt.Errorf("%s: %w", Folder.Name(), err)
	}
	values, nonces := make([][]byte, f.Size), make([]string, f.Size)
	values[0] = slices.Clone(mine)
	err := f.collect(ctx, values, nonces)
	v := announcement{newResult(values, err), nonces}
	if err != nil {
		ctx, cancel := context.WithTimeout(context.Background(), reportTime)
		defer cancel()
		_ = f.announce(ctx, v) // the first failure is the one to report
		_ = f.dir.removeAll()
		return nil, err
	}
	if err := errors.Join(f.announce(ctx, v), f.dir.removeAll()); err != nil {
		return nil, err
	}
	return values, nil
}

func (f *folder) collect(ctx context.Context, values [][]byte, nonces []string) error {
	roundID := rand.Text()
	if err := f.dir.write(roundFile, roundID); err != nil {
		return err
	}
	return f.awaitEach(ctx, func(rank int) (bool, error) {
		n, found, err := read[contribution](f.dir, strconv.Itoa(rank))
		if !found || n.RoundID != roundID {
			return false, err
		}
		values[rank], nonces[rank] = n.Value, n.Nonce
		return true, f.check(n.claim)
	})
}

func (f *folder) announce(ctx context.Context, v announcement) error {
	if err := f.dir.write(resultFile, v); err != nil {
		return err
	}
	return f.awaitEach(ctx, func(rank int) (bool, error) {
		n, found, err := read[contribution](f.dir, strconv.Itoa(rank))
		return !found || n.Nonce != v.Nonces[rank], err
	})
}

// awaitEach polls until done has been true of every other rank.
func (f *folder) awaitEach(ctx context.Context, done func(rank int) (bool, error)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, f.timeout, errLate)
	defer cancel()
	arrived := make([]bool, f.Size)
	arrived[0] = true
	err := poll(ctx, filePause, func() (_ bool, err error) {
		for rank := 1; rank < f.Size && err == nil; rank++ {
			if !arrived[rank] {
				arrived[rank], err = done(rank)
			}
		}
		return !slices.Contains(arrived, false), err
	})
	if errors.Is(err, errLate) {
		return f.absent(func(rank int) bool { return arrived[rank] })
	}
	return err
}

func (f *folder) exchangeWithRankZero(ctx context.Context, mine []byte) ([][]byte, error) {
	n := contribution{claim: claim{Rank: f.Rank, Size: f.Size, Nonce: rand.Text()}, Value: mine}
	v, err := f.awaitResult(ctx, &n)
	// Without rank 0 there is nobody else to clear up.
	if errors.Is(err, errLate) || errors.Is(err, session.ErrLost) {
		_ = f.dir.removeAll() // the others race for it
	}
	if errors.Is(err, errLate) {
		return nil, fmt.Errorf("%w; do all hosts share %q?", f.rankZeroAbsent(), filepath.Dir(f.dir.path))
	}
	if removed := f.dir.removeFile(strconv.Itoa(f.Rank)); err == nil {
		err = removed
	}
	if err != nil {
		return nil, err
	}
	values, err := f.values(v.result)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, f.timeout+reportTime, f.rankZeroAbsent())
	defer cancel()
	if err := poll(ctx, filePause, func() (bool, error) {
		roundID, _, err := read[string](f.dir, roundFile)
		return roundID != n.RoundID, err
	}); err != nil {
		_ = f.dir.removeAll() // the others race for it
		return nil, err
	}
	return values, nil
}

func (f *folder) awaitResult(ctx context.Context, n *contribution) (v announcement, err error) {
	deadline := time.Now().Add(f.timeout)
	err = poll(ctx, filePause, func() (bool, error) {
		roundID, found, err := read[string](f.dir, roundFile)
		if found && roundID != n.RoundID {
			// Rank 0 knows who is missing, so its time must run out first.
			n.RoundID, deadline = roundID, time.Now().Add(f.timeout+reportTime)
			err = f.dir.write(strconv.Itoa(f.Rank), n)
		}
		if err != nil && !gone(err) {
			return false, err
		}
		v, _, err = read[announcement](f.dir, resultFile)
		if slices.Contains(v.Nonces, n.Nonce) {
			return true, nil
		}
		if err == nil && time.Now().After(deadline) {
			err = errLate
		}
		return false, err
	})
	return v, err
}
