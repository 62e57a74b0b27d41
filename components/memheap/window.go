package memheap

import (
	"fmt"
	"strings"

	"github.com/mca/mca/components/memheap/internal/region"
	"github.com/mca/mca/config"
)

type window struct {
	heap    *heap
	key     string
	mapped  *region.Window // changes under the heap's lock
	closing func()
}

func (h *heap) Share(peers int, closing func()) (Window, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.region == nil {
		return nil, ErrClosed
	}
	mapped, err := region.NewWindow(h.region, peers, h.spacing)
	if err != nil {
		return nil, fmt.Errorf("memheap: no addresses for the heaps of %d peers; lower memheap_mr_interleave_factor = %d or memheap_base_size = %v: %w",
			peers, h.spacing/int(config.GiB), config.Size(h.user.Size()), err)
	}
	w := &window{heap: h, key: h.region.Key, mapped: mapped, closing: closing}
	h.windows = append(h.windows, w)
	return w, nil
}

func (w *window) Own() []byte { return w.mapped.Own }

func (w *window) Key() string { return w.key }

func (w *window) AttachesAtStart() bool { return w.heap.attachAtStart }

func (w *window) Attach(key string) ([]byte, error) {
	w.heap.mu.Lock()
	defer w.heap.mu.Unlock()
	if w.heap.region == nil {
		return nil, ErrClosed
	}
	peer, err := w.mapped.Attach(key)
	if err != nil {
		return nil, err
	}
	w.heap.logger.Info().Str("key", strings.TrimSpace(key)).Str("address", fmt.Sprintf("%#x", address(peer))).Msg("peer attached")
	return peer, nil
}

func (w *window) Translate(peer, b []byte) ([]byte, bool) {
	offset, ok := w.heap.Offset(b)
	if !ok || !w.heap.segments.IsSymmetric(offset, len(b)) || len(peer) != len(w.Own()) {
		return nil, false
	}
	return peer[offset:][:len(b):len(b)], true
}

func (w *window) Guards(block []byte) bool {
	w.heap.mu.Lock()
	defer w.heap.mu.Unlock()
	return w.heap.views.has(block)
}
