package tcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

const dialsAtOnce = 16

func (t *transport) Dial(ctx context.Context, addresses [][]byte) {
	var dials errgroup.Group
	dials.SetLimit(dialsAtOnce)
	for rank, published := range addresses {
		if rank == t.job.Rank() || published == nil {
			continue
		}
		p := &t.peers[rank]
		if p.miss = json.Unmarshal(published, &p.address); p.miss == nil && rank > t.job.Rank() {
			dials.Go(func() error {
				p.miss = t.reach(ctx, rank)
				return nil
			})
		}
	}
	_ = dials.Wait() // each failure is its peer's miss
}

// reach connects over every direct path, or failing that over the first routed one that works.
// It returns what went wrong on the way.
func (t *transport) reach(ctx context.Context, rank int) error {
	secret, err := t.job.Secret(rank)
	if err != nil {
		return err
	}
	theirs := t.peers[rank].address
	direct, routed := findPaths(t.address.Endpoints, theirs.Endpoints, t.hostEndpoints, t.job.Local(rank))
	var failures []error
	reached := false
	for i, p := range append(direct, routed...) {
		if reached && i >= len(direct) {
			break
		}
		for n := range min(t.address.Links, theirs.Links) {
			id := linkID{dialer: uint32(t.job.Rank()), acceptor: uint32(rank), number: uint32(i*mostLinks + n)}
			if err := t.connect(ctx, p, id, secret); err != nil {
				failures = append(failures, err)
				break
			}
			reached = true
		}
	}
	return errors.Join(failures...)
}

// connect makes one link. It tries again if the peer hangs up, as one does whose lobby overflows.
func (t *transport) connect(ctx context.Context, p path, id linkID, secret []byte) error {
	timeout := connectTimeout.Get(t.settings)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no link within the btl_tcp_connect_timeout of %v", timeout))
	defer cancel()
	for pause := time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := t.attempt(ctx, p, id, secret)
		if err == nil {
			return nil
		}
		hungUp := errors.Is(err, io.EOF) || errors.Is(err, unix.ECONNRESET) || errors.Is(err, unix.EPIPE)
		if !hungUp && ctx.Err() == nil && !errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("port %d of %v: %w", p.to.Port, p.to, err)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("port %d of %v: %w", p.to.Port, p.to, context.Cause(ctx))
		case <-time.After(pause):
		}
	}
}

func (t *transport) attempt(ctx context.Context, p path, id linkID, secret []byte) error {
	dialer := net.Dialer{Control: t.prepareDial, KeepAliveConfig: keepAlive}
	conn, err := dialer.DialTCP(ctx, "tcp4", netip.AddrPortFrom(p.from.ip(), 0), netip.AddrPortFrom(p.to.ip(), p.to.Port))
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	if err := introduce(conn, id, secret); err != nil {
		return err
	}
	_, err = t.adopt(conn, int(id.acceptor), id, p.from)
	return err
}
