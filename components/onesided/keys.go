package onesided

import (
	"context"
	"sync"

	"github.com/mca/mca/components/pml"
)

// A keyCache has the keys of other ranks' heaps: all from the start, or each once its rank has been asked.
type keyCache struct {
	// messenger is nil if the pml cannot ask.
	messenger pml.ActiveMessenger

	mu   sync.Mutex
	keys map[int]string
}

const keyHandler pml.HandlerID = 1

const longestKey = 256

// serve answers the ranks that ask for this one's key.
func (c *keyCache) serve(own string) error {
	if c.messenger == nil {
		return nil
	}
	reply := []byte(own)
	return c.messenger.Handle(keyHandler, func(int, []byte, int) ([]byte, bool) { return reply, true })
}

func (c *keyCache) set(rank int, key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keys[rank] = key
}

func (c *keyCache) get(ctx context.Context, rank int) (string, error) {
	c.mu.Lock()
	key, known := c.keys[rank]
	c.mu.Unlock()
	if known {
		return key, nil
	}
	buf := make([]byte, longestKey)
	n, err := c.messenger.Call(ctx, rank, pml.ActiveMessage{Handler: keyHandler}, buf)
	if err != nil {
		return "", err
	}
	key = string(buf[:n])
	c.set(rank, key)
	return key, nil
}
