package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// etcdProvider is a koanf provider of the keys under a prefix, for one store.
//
// It takes values only from whole reads, each of which shows one revision, and uses etcd's
// watch only to learn when to read. So a transaction arrives whole, and no missed event matters.
type etcdProvider struct {
	client *clientv3.Client
	prefix string
	// timeout bounds a read, and recheck the time between two.
	timeout, recheck time.Duration

	mu        sync.Mutex
	stop      context.CancelFunc // nil unless it watches
	values    map[string]any     // nil until etcd has answered
	failure   error              // of the last read
	following sync.WaitGroup
}

// retryPause keeps an etcd that refuses at once from being asked without a break.
const retryPause = 250 * time.Millisecond

// Read returns the settings. While watching it answers from memory, even if etcd is away,
// since a store reads its providers on every save of a file too.
func (p *etcdProvider) Read() (map[string]any, error) {
	p.mu.Lock()
	watching, values, failure := p.stop != nil, maps.Clone(p.values), p.failure
	p.mu.Unlock()
	switch {
	case !watching:
		values, _, failure = p.fetch(context.Background())
		return values, failure
	case values == nil:
		return nil, failure
	}
	return values, nil
}

// ReadBytes is for providers whose answer needs a parser.
func (p *etcdProvider) ReadBytes() ([]byte, error) { return nil, errors.ErrUnsupported }

// Watch waits for a first read, and then calls changed after each change and at the start of
// each outage. It goes on trying until Unwatch, even if that first read fails.
func (p *etcdProvider) Watch(changed func(event any, err error)) error {
	ctx, stop := context.WithCancel(context.Background())
	values, revision, err := p.fetch(ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stop, p.values, p.failure = stop, values, err
	p.following.Go(func() {
		for {
			if err != nil || !p.awaitWrite(ctx, revision) {
				pause(ctx, retryPause)
			}
			values, revision, err = p.fetch(ctx)
			if ctx.Err() != nil {
				return
			}
			if p.record(values, err) {
				changed(nil, err)
			}
		}
	})
	return nil
}

// Unwatch ends the watching, and waits until changed can be called no more.
func (p *etcdProvider) Unwatch() error {
	p.mu.Lock()
	if p.stop != nil {
		p.stop()
		p.stop = nil
	}
	p.mu.Unlock()
	p.following.Wait()
	return nil
}

func (p *etcdProvider) fetch(ctx context.Context) (values map[string]any, revision int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	answer, err := p.client.Get(ctx, p.prefix, clientv3.WithPrefix())
	if err != nil {
		return nil, 0, fmt.Errorf("asking %s: %w", strings.Join(p.client.Endpoints(), ","), err)
	}
	values = make(map[string]any, len(answer.Kvs))
	for _, pair := range answer.Kvs {
		values[strings.TrimPrefix(string(pair.Key), p.prefix)] = string(pair.Value)
	}
	return values, answer.Header.Revision, nil
}

// record keeps the outcome of a read, and reports whether it is news.
func (p *etcdProvider) record(values map[string]any, err error) (news bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	wasAway := p.failure != nil
	if p.failure = err; err != nil {
		return !wasAway
	}
	news = wasAway || !maps.Equal(values, p.values)
	p.values = values
	return news
}

// awaitWrite reports whether a write after revision ended its wait. The client ends a watch
// whose revision is compacted or whose member has no leader. But it reconnects in silence, for
// ever, and a restored cluster then says nothing until it is back at that revision: hence recheck.
func (p *etcdProvider) awaitWrite(ctx context.Context, revision int64) bool {
	ctx, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), p.recheck)
	defer cancel()
	answer := <-p.client.Watch(ctx, p.prefix, clientv3.WithPrefix(), clientv3.WithRev(revision+1))
	return len(answer.Events) > 0
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}
