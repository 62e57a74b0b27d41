package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/mca/mca/components/memheap"
	"github.com/mca/mca/components/rcache"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

const buffers, rounds = 8, 100

// work knows only the frameworks' interfaces, and not which components are behind them.
func work(out io.Writer, rt *framework.Runtime) error {
	fmt.Fprintln(out, "\nWork")
	report := func(name string, err error) error {
		if errors.Is(err, framework.ErrUnavailable) {
			fmt.Fprintf(out, "  %-8s skipped, since it has no component here\n", name+":")
			return nil
		}
		return err
	}
	return errors.Join(
		report("memheap", memheap.Framework.Use(rt, func(heap memheap.Heap) error { return allocate(out, heap) })),
		report("rcache", rcache.Framework.Use(rt, func(cache rcache.Cache) error { return pin(out, cache) })),
	)
}

func allocate(out io.Writer, heap memheap.Heap) error {
	offsets := make([]int, 3)
	for i := range offsets {
		block, err := heap.Alloc(100)
		if err != nil {
			return err
		}
		offsets[i], _ = heap.Offset(block)
	}
	fmt.Fprintf(out, "  memheap: %d blocks of 100 bytes at offsets %v of a %v shared heap\n",
		len(offsets), offsets, config.Size(heap.Size()))
	return nil
}

func pin(out io.Writer, cache rcache.Cache) error {
	if err := fill(cache); err != nil {
		return err
	}
	stats := cache.Stats()
	fmt.Fprintf(out, "  rcache:  %d buffers pinned %d times each: %d hits, %d misses",
		buffers, rounds, stats.Hits, stats.Misses)
	if stats.Refusals > 0 {
		fmt.Fprintf(out, ", %d refused by the system", stats.Refusals)
	}
	fmt.Fprintln(out)
	return nil
}

// fill registers small buffers over and over. Each is on a page of its own, to be an entry of its own.
func fill(cache rcache.Cache) error {
	memory := make([]byte, buffers*os.Getpagesize())
	for range rounds {
		for page := range slices.Chunk(memory, os.Getpagesize()) {
			registration, err := cache.Register(page[:64])
			if err != nil {
				return err
			}
			registration.Release()
		}
	}
	return nil
}
