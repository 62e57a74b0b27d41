package address_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/components/rte/address"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const secret = "tWm0c5VQx1ZbJ8uNq3"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), secret) {
			t.Errorf("got %v, want %q", err, text)
		}
	}
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	return listener
}

// A job is the settings that its ranks share.
type job struct {
	t           *testing.T
	coordinator string
	size        int
}

func newJob(t *testing.T, size int) job {
	t.Parallel()
	listener := listen(t)
	defer listener.Close()
	return job{t, listener.Addr().String(), size}
}

func open(ctx context.Context, environ ...string) (*framework.Runtime, error) {
	opts := framework.Options{Sources: []config.Source{config.Env("X_", environ)}, Strict: true, Logger: new(zerolog.Nop())}
	return framework.Open(ctx, opts, address.Component)
}

// A rank is a runtime, and the exchange that it has begun.
type rank struct {
	*framework.Runtime
	launcher rte.Launcher
	outcome  chan error
}

// start begins a rank's first exchange. The changes are NAME=VALUE, with the name after rte_.
func (j job) start(number int, changes ...string) rank {
	j.t.Helper()
	environ := []string{
		"X_rte_address_coordinator=" + j.coordinator, fmt.Sprint("X_rte_address_size=", j.size),
		fmt.Sprint("JOB_COMPLETION_INDEX=", number), "X_rte_address_secret=" + secret,
	}
	for _, change := range changes {
		environ = append(environ, "X_rte_"+change)
	}
	rt, err := open(j.t.Context(), environ...)
	must(j.t, err)
	j.t.Cleanup(func() { must(j.t, rt.Close(context.Background())) })
	r := rank{Runtime: rt, outcome: make(chan error, 1)}
	must(j.t, rte.Framework.Use(rt, func(l rte.Launcher) error {
		r.launcher = l
		return nil
	}))
	r.exchange(j.t)
	return r
}

func valueOf(rank int) []byte { return fmt.Appendf(nil, "the key of rank %d", rank) }

func (r rank) exchange(t *testing.T) {
	go func() {
		all, err := r.launcher.Exchange(t.Context(), valueOf(r.launcher.Rank()))
		for from, value := range all {
			if !bytes.Equal(value, valueOf(from)) || len(all) != r.launcher.Size() {
				err = fmt.Errorf("got %q", all)
			}
		}
		r.outcome <- err
	}()
}

func wantSuccess(t *testing.T, ranks ...rank) {
	t.Helper()
	for _, r := range ranks {
		must(t, <-r.outcome)
	}
}

// awaitListening returns a connection to the coordinator.
func (j job) awaitListening() net.Conn {
	for {
		if conn, err := net.Dial("tcp", j.coordinator); err == nil {
			j.t.Cleanup(func() { conn.Close() })
			return conn
		}
		time.Sleep(time.Millisecond)
	}
}

func TestRanksComeInAnyOrder(t *testing.T) {
	j := newJob(t, 4)
	ranks := []rank{j.start(2), j.start(3, "address_secret= "+secret+"\n"), j.start(0), j.start(99, "address_rank=1")}
	wantSuccess(t, ranks...)
	for _, r := range ranks {
		r.exchange(t)
	}
	wantSuccess(t, ranks...)
}

func TestJobOfOne(t *testing.T) { wantSuccess(t, newJob(t, 1).start(0)) }

func TestWrongSecretFailsOnlyThatProcess(t *testing.T) {
	j := newJob(t, 2)
	first := j.start(0)
	wantError(t, <-j.start(1, "address_secret=another").outcome, "wrong secret", "rte_address_secret")
	wantSuccess(t, j.start(1), first)
}

func TestRankGivenTwiceFailsTheJob(t *testing.T) {
	j := newJob(t, 3)
	for _, r := range []rank{j.start(1), j.start(1), j.start(0)} {
		wantError(t, <-r.outcome, "two processes came as rank 1")
	}
}

func TestRankZeroGivenTwiceOnOneHost(t *testing.T) {
	j := newJob(t, 2)
	first := j.start(0)
	j.awaitListening()
	wantError(t, <-j.start(0).outcome, "two processes came as rank 0")
	wantSuccess(t, j.start(1), first)
}

func TestSizesThatDifferFailTheJob(t *testing.T) {
	j := newJob(t, 2)
	for _, r := range []rank{j.start(1, "address_size=3"), j.start(0)} {
		wantError(t, <-r.outcome, "came as rank 1 of 3 to a job of 2")
	}
}

func TestLatecomerLeavesTheJobAlone(t *testing.T) {
	j := newJob(t, 2)
	first, second := j.start(0), j.start(1)
	wantSuccess(t, first, second)
	wantError(t, <-j.start(1).outcome, "two processes came as rank 1")
	wantError(t, <-j.start(2, "address_size=3").outcome, "the sizes differ")
	first.exchange(t)
	second.exchange(t)
	wantSuccess(t, first, second)
}

func TestNextJobWaitsForRankZeroToLeave(t *testing.T) {
	j := newJob(t, 2)
	first, second := j.start(0), j.start(1)
	wantSuccess(t, first, second)
	must(t, second.Close(t.Context()))
	first.exchange(t)
	wantError(t, <-first.outcome, "rank 1 ended")
	next := j.start(1)
	must(t, first.Close(t.Context()))
	wantSuccess(t, j.start(0), next)
}

func TestAbsentRanksAreNamed(t *testing.T) {
	j := newJob(t, 3)
	wantError(t, <-j.start(1, "base_meeting_timeout=50ms").outcome, "rank 0 did not come within 50ms", j.coordinator)
	wantError(t, <-j.start(0, "base_meeting_timeout=50ms").outcome, "rank 1, rank 2 did not come")
}

func TestStrangersHarmNothing(t *testing.T) {
	j := newJob(t, 2)
	first := j.start(0)
	for _, junk := range []string{"GET / HTTP/1.1\r\n\r\n", `{"Rank":1,"Size":2}` + "\n", "\x16\x03\x01\xff\xff"} {
		_, err := io.WriteString(j.awaitListening(), junk)
		must(t, err)
	}
	// More silent ones than may be in their handshake at once.
	for range 200 {
		j.awaitListening()
	}
	wantSuccess(t, j.start(1), first)
}

// relay passes one connection on to the coordinator, and shows alter each piece that the client sends.
// It returns the setting that leads to it, and a function that waits for its end.
func (j job) relay(alter func(piece []byte)) (setting string, wait func()) {
	listener := listen(j.t)
	server := j.awaitListening()
	var copying sync.WaitGroup
	copying.Go(func() {
		defer listener.Close()
		defer server.Close()
		client, err := listener.Accept()
		if err != nil {
			return
		}
		copying.Go(func() {
			defer client.Close()
			_, _ = io.Copy(client, server)
		})
		piece := make([]byte, 1<<16)
		for err == nil {
			var n int
			n, err = client.Read(piece)
			alter(piece[:n])
			_, _ = server.Write(piece[:n])
		}
	})
	return "address_coordinator=" + listener.Addr().String(), copying.Wait
}

func TestTrafficIsEncryptedAndAuthenticated(t *testing.T) {
	j := newJob(t, 2)
	first := j.start(0)
	var captured []byte
	var corrupt atomic.Bool
	throughRelay, wait := j.relay(func(piece []byte) {
		captured = append(captured, piece...)
		if corrupt.Load() && len(piece) > 0 {
			piece[len(piece)-1] ^= 1
		}
	})
	second := j.start(1, throughRelay)
	wantSuccess(t, first, second)

	corrupt.Store(true)
	first.exchange(t)
	second.exchange(t)
	wantError(t, <-first.outcome, "rank 1 ended")
	wantError(t, <-second.outcome, "rank 0")
	must(t, second.Close(t.Context()))
	wait()
	for _, plain := range []string{secret, string(valueOf(1)), base64.StdEncoding.EncodeToString(valueOf(1)), `"Rank"`} {
		if len(captured) == 0 || bytes.Contains(captured, []byte(plain)) {
			t.Errorf("the capture of %d bytes has %q", len(captured), plain)
		}
	}
}

func TestIncompleteSettings(t *testing.T) {
	const at = "X_rte_address_coordinator="
	for environ, want := range map[string][]string{
		at + "node0:7000":      {"set rte_address_size", "set rte_address_rank", "set rte_address_secret"},
		"X_rte_address_size=2": {"set rte_address_coordinator"},
		at + "node0:7000 X_rte_address_size=2 X_rte_address_rank=2": {"the ranks are 0 to 1"},
		at + "node0":            {"want a host and a port"},
		at + ":7000":            {"want a host and a port"},
		at + "node0:0":          {"want a host and a port"},
		at + "fd00::1:7000":     {"[fd00::1]:7000"},
		at + "tcp://node0:7000": {"want a host and a port"},
	} {
		_, err := open(t.Context(), strings.Fields(environ)...)
		wantError(t, err, want...)
	}
	_, err := open(t.Context(), "JOB_COMPLETION_INDEX=3")
	if failure, ok := errors.AsType[*framework.OpenError](err); !ok || failure.Components[0].State != framework.Declined {
		t.Errorf("without a coordinator got %v", err)
	}
}
