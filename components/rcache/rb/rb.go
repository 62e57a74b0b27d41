// Package rb is the component of rcache, the cache of buffers that are pinned in RAM. It pins with
// mlock, finds entries in ordered trees and evicts the least recently used. It declines on systems
// other than Linux. Its name is that of Open MPI's component, which used a red-black tree.
package rb

import (
	"context"
	"fmt"

	"github.com/mca/mca/components/rcache"
	"github.com/mca/mca/components/rcache/rb/internal/pin"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// Component is rcache's rb, with priority 10. It is not checkpoint-ready.
var Component = rcache.Framework.Component("rb", 10, open).Params(mruLen, mruSize).Version("1.0.0")

var (
	mruLen = config.New("rcache_rb_mru_len", 256,
		"most registrations to keep cached; 0 keeps none").Min(0).Level(4).Live()
	mruSize = config.New("rcache_rb_mru_size", config.GiB,
		"cached registrations total less than this many bytes").Min(0).Level(4).Live()
)

func open(_ context.Context, host *framework.Host) (rcache.Cache, error) {
	locker, ok := pin.Process()
	if !ok {
		return nil, fmt.Errorf("%w: pinning memory needs Linux", framework.ErrUnavailable)
	}
	c := &cache{locker: locker, logger: host.Logger(), limits: limitsOf(host.Snapshot())}
	host.OnChange(func(now *config.Snapshot) { c.setLimits(limitsOf(now)) })
	host.OnClose(func(context.Context) error {
		c.close()
		return nil
	})
	return c, nil
}

func limitsOf(settings *config.Snapshot) limits {
	return limits{entries: mruLen.Get(settings), bytes: int(mruSize.Get(settings))}
}
