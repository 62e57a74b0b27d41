package meeting

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/mca/mca/components/rte/internal/session"
)

// A folder makes each round in a private folder that lasts only as long as the round:
//
//  1. Rank 0 makes it, and writes a random call.
//  2. Each other rank writes a note, which repeats the call and adds a random ticket.
//  3. Rank 0 writes the verdict, with the tickets.
//  4. Each other rank reads that, and removes its note.
//  5. Rank 0 removes the folder, for which the others wait.
//
// Stale files have the wrong call or ticket, so they are passed over.
type folder struct {
	plan
	room room
}

const callFile, verdictFile = "call", "verdict"

var errLate = errors.New("late")

func newFolder(p plan) (session.Line, error) {
	shared, err := filepath.Abs(p.folder)
	if err == nil {
		_, err = os.Stat(shared + "/.")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Folder.Name(), err)
	}
	return &folder{plan: p, room: room(filepath.Join(shared, p.name()))}, nil
}

func (f *folder) Close(context.Context) error { return nil }

func (f *folder) Exchange(ctx context.Context, mine []byte) ([][]byte, error) {
	if f.Rank == 0 {
		return f.lead(ctx, mine)
	}
	return f.follow(ctx, mine)
}

func (f *folder) lead(ctx context.Context, mine []byte) ([][]byte, error) {
	if err := os.Mkdir(string(f.room), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s: %w", Folder.Name(), err)
	}
	values, tickets := make([][]byte, f.Size), make([]string, f.Size)
	values[0] = slices.Clone(mine)
	err := f.collect(ctx, values, tickets)
	v := newVerdict(values, err)
	v.Tickets = tickets
	if err != nil {
		ctx, cancel := context.WithTimeout(context.Background(), farewell)
		defer cancel()
		_ = f.announce(ctx, v) // the first failure is the one to report
		_ = f.room.remove()
		return nil, err
	}
	if err := errors.Join(f.announce(ctx, v), f.room.remove()); err != nil {
		return nil, err
	}
	return values, nil
}

func (f *folder) collect(ctx context.Context, values [][]byte, tickets []string) error {
	call := rand.Text()
	if err := f.room.write(callFile, call); err != nil {
		return err
	}
	return f.awaitEach(ctx, func(rank int) (bool, error) {
		n, found, err := read[note](f.room, strconv.Itoa(rank))
		if !found || n.Call != call {
			return false, err
		}
		values[rank], tickets[rank] = n.Value, n.Ticket
		return true, f.check(n)
	})
}

func (f *folder) announce(ctx context.Context, v verdict) error {
	if err := f.room.write(verdictFile, v); err != nil {
		return err
	}
	return f.awaitEach(ctx, func(rank int) (bool, error) {
		n, found, err := read[note](f.room, strconv.Itoa(rank))
		return !found || n.Ticket != v.Tickets[rank], err
	})
}

// awaitEach polls until done has been true of every other rank.
func (f *folder) awaitEach(ctx context.Context, done func(rank int) (bool, error)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, f.timeout, errLate)
	defer cancel()
	came := make([]bool, f.Size)
	came[0] = true
	err := poll(ctx, func() (_ bool, err error) {
		for rank := 1; rank < f.Size && err == nil; rank++ {
			if !came[rank] {
				came[rank], err = done(rank)
			}
		}
		return !slices.Contains(came, false), err
	})
	if errors.Is(err, errLate) {
		return f.absent(func(rank int) bool { return came[rank] })
	}
	return err
}

func (f *folder) follow(ctx context.Context, mine []byte) ([][]byte, error) {
	n := note{Rank: f.Rank, Size: f.Size, Value: mine, Ticket: rand.Text()}
	v, err := f.awaitVerdict(ctx, &n)
	// Without rank 0 there is nobody else to clear up.
	if errors.Is(err, errLate) || errors.Is(err, session.ErrLost) {
		_ = f.room.remove() // the others race for it
	}
	if errors.Is(err, errLate) {
		return nil, fmt.Errorf("%w; do all hosts share %q?", f.rankZeroAbsent(), f.folder)
	}
	if removed := f.room.erase(strconv.Itoa(f.Rank)); err == nil {
		err = removed
	}
	if err != nil {
		return nil, err
	}
	values, err := f.result(v)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, f.timeout+farewell, f.rankZeroAbsent())
	defer cancel()
	if err := poll(ctx, func() (bool, error) {
		call, _, err := read[string](f.room, callFile)
		return call != n.Call, err
	}); err != nil {
		_ = f.room.remove() // the others race for it
		return nil, err
	}
	return values, nil
}

func (f *folder) awaitVerdict(ctx context.Context, n *note) (v verdict, err error) {
	deadline := time.Now().Add(f.timeout)
	err = poll(ctx, func() (bool, error) {
		call, found, err := read[string](f.room, callFile)
		if found && call != n.Call {
			// Rank 0 knows who is missing, so its time must run out first.
			n.Call, deadline = call, time.Now().Add(f.timeout+farewell)
			err = f.room.write(strconv.Itoa(f.Rank), n)
		}
		if err != nil && !gone(err) {
			return false, err
		}
		if v, _, err = read[verdict](f.room, verdictFile); slices.Contains(v.Tickets, n.Ticket) {
			return true, nil
		}
		if err == nil && time.Now().After(deadline) {
			err = errLate
		}
		return false, err
	})
	return v, err
}
