package tcp

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mca/mca/components/btl"
)

func (t *transport) Reaches(rank int, published []byte) error {
	_, _, _, err := t.pathsTo(rank, published)
	return err
}

// pathsTo is findPaths for a published address. It also returns how many links to make on a path.
func (t *transport) pathsTo(rank int, published []byte) (direct, routed []path, links int, err error) {
	if rank == t.job.Rank() {
		return nil, nil, 0, errors.New("it reaches only other ranks")
	}
	var theirs address
	if err := json.Unmarshal(published, &theirs); err != nil {
		return nil, nil, 0, err
	}
	if t.encrypts(t.address.Encrypt, rank) != t.encrypts(theirs.Encrypt, rank) {
		return nil, nil, 0, fmt.Errorf("btl_tcp_encrypt is %v here and %v there; give all ranks the same value", t.address.Encrypt, theirs.Encrypt)
	}
	direct, routed = findPaths(t.address.Endpoints, theirs.Endpoints, t.hostEndpoints, t.job.Local(rank))
	if direct == nil && routed == nil {
		return nil, nil, 0, fmt.Errorf("no path joins %v here and %v there, which btl_tcp_if_include, btl_tcp_if_exclude and btl_tcp_disable_family choose",
			t.address.Endpoints, theirs.Endpoints)
	}
	return direct, routed, min(t.address.Links, theirs.Links), nil
}

// Dial connects over every direct path, or failing that over the first routed one that works.
func (t *transport) Dial(ctx context.Context, rank int, published []byte) (links []btl.Link, err error) {
	direct, routed, count, err := t.pathsTo(rank, published)
	if err != nil {
		return nil, err
	}
	var failures error
	for i, p := range append(direct, routed...) {
		if links != nil && i >= len(direct) {
			break
		}
		for n := range count {
			l, err := t.connect(ctx, p, linkID{dialer: uint32(t.job.Rank()), acceptor: uint32(rank), number: uint32(i*mostLinks + n)})
			if err != nil {
				failures = errors.Join(failures, err)
				break
			}
			links = append(links, l)
		}
	}
	if links == nil {
		return nil, fmt.Errorf("no connection from %v, which btl_tcp_if_include and btl_tcp_if_exclude choose: %w", t.address.Endpoints, failures)
	}
	if failures != nil && ctx.Err() == nil {
		t.log.Warn().Err(failures).Msgf("some links to %s failed; btl_tcp_if_exclude can leave their interface out", t.job.Describe(rank))
	}
	return links, nil
}

// connect makes one link. It tries again if the peer hangs up, as one does with too many pending connections.
func (t *transport) connect(ctx context.Context, p path, id linkID) (*link, error) {
	timeout := connectTimeout.Get(t.settings)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no link within the btl_tcp_connect_timeout of %v", timeout))
	defer cancel()
	for pause := time.Millisecond; ; pause = min(2*pause, time.Second) {
		l, err := t.attempt(ctx, p, id)
		if err == nil {
			return l, nil
		}
		hungUp := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, unix.ECONNRESET) || errors.Is(err, unix.EPIPE)
		if !hungUp && ctx.Err() == nil && !errors.Is(err, context.DeadlineExceeded) {
			return nil, fmt.Errorf("port %d of %v: %w", p.to.Port, p.to, err)
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("port %d of %v: %w", p.to.Port, p.to, context.Cause(ctx))
		case <-time.After(pause):
		}
	}
}

func (t *transport) attempt(ctx context.Context, p path, id linkID) (*link, error) {
	secret, err := t.secret(int(id.acceptor))
	if err != nil {
		return nil, err
	}
	dialer := net.Dialer{Control: t.prepareDial, KeepAliveConfig: keepAlive}
	conn, err := dialer.DialTCP(ctx, "tcp", netip.AddrPortFrom(p.from.ip(), 0), netip.AddrPortFrom(p.to.ip(), p.to.Port))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	h, err := dialHandshake(conn, id, secret)
	if err != nil {
		return nil, err
	}
	encrypted, err := t.startTLS(conn, h, int(id.acceptor), tls.Client)
	if err != nil {
		return nil, err
	}
	return t.newLink(conn, encrypted, int(id.acceptor), id, p.from)
}
