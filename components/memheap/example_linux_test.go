package memheap_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mca/mca/components/memheap"
	"github.com/mca/mca/components/memheap/buddy"
	"github.com/mca/mca/components/memheap/ptmalloc"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

func Example() {
	ctx := context.Background()
	settings := config.Values(map[string]string{"memheap": "buddy"})
	rt, err := framework.Open(ctx, framework.Options{Sources: []config.Source{settings}},
		buddy.Component, ptmalloc.Component)
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = rt.Close(ctx) }()

	err = memheap.Framework.Use(rt, func(heap memheap.Heap) error {
		for _, size := range []int{1, 100, 8} {
			block, err := heap.Alloc(size)
			if err != nil {
				return err
			}
			offset, _ := heap.Offset(block)
			fmt.Printf("size %d at offset %d\n", len(block), offset)
		}
		return nil
	})
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// size 1 at offset 0
	// size 100 at offset 128
	// size 8 at offset 8
}
