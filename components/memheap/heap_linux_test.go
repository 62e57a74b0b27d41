package memheap_test

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/mca/mca/components/memheap"
)

func newHeap(t *testing.T, allocator, size string) memheap.Heap {
	return heapWith(t, map[string]string{"memheap": allocator, "memheap_base_size": size})
}

func withEachAllocator(t *testing.T, size string, test func(*testing.T, memheap.Heap)) {
	for _, allocator := range []string{"buddy", "ptmalloc"} {
		t.Run(allocator, func(t *testing.T) { test(t, newHeap(t, allocator, size)) })
	}
}

func alloc(t *testing.T, h memheap.Heap, size int) []byte {
	t.Helper()
	block, err := h.Alloc(size)
	check(t, err)
	return block
}

func wantOffset(t *testing.T, h memheap.Heap, block []byte, want int) {
	t.Helper()
	if got, ok := h.Offset(block); !ok || got != want {
		t.Errorf("offset = %d, %t; want %d", got, ok, want)
	}
}

func wantErrors(t *testing.T, want error, errs ...error) {
	t.Helper()
	for i, err := range errs {
		if !errors.Is(err, want) {
			t.Errorf("call %d: got %v, want %v", i, err, want)
		}
	}
}

func failure(_ []byte, err error) error { return err }

func TestBuddyPlacement(t *testing.T) {
	h := newHeap(t, "buddy", "256M")
	blocks := [][]byte{alloc(t, h, 1), alloc(t, h, 100), alloc(t, h, 8), alloc(t, h, 4096)}
	for i, offset := range []int{0, 128, 8, 4096} {
		wantOffset(t, h, blocks[i], offset)
		check(t, h.Free(blocks[i]))
	}
	wantOffset(t, h, alloc(t, h, h.Size()), 0)
}

func TestBuddyRealloc(t *testing.T) {
	h := newHeap(t, "buddy", "2M")
	block := alloc(t, h, 100)
	copy(block, "contents")
	for _, step := range []struct{ size, offset int }{{128, 0}, {129, 256}, {8, 256}, {2 * mib, 0}} {
		var err error
		block, err = h.Realloc(block, step.size)
		check(t, err)
		wantOffset(t, h, block, step.offset)
		if len(block) != step.size || string(block[:8]) != "contents" {
			t.Errorf("Realloc to %d gives %d bytes that start %q", step.size, len(block), block[:8])
		}
	}
}

func TestFailedReallocKeepsTheBlock(t *testing.T) {
	withEachAllocator(t, "2M", func(t *testing.T, h memheap.Heap) {
		block := alloc(t, h, mib)
		alloc(t, h, 8)
		copy(block, "contents")
		wantErrors(t, memheap.ErrNoSpace, failure(h.Realloc(block, 2*mib)), failure(h.Alloc(mib)))
		if string(block[:8]) != "contents" {
			t.Errorf("the block starts %q", block[:8])
		}
		check(t, h.Free(block))
	})
}

func TestReallocOntoItsOwnPlace(t *testing.T) {
	withEachAllocator(t, "2M", func(t *testing.T, h memheap.Heap) {
		before, block := alloc(t, h, 8), alloc(t, h, mib)
		_, err := rand.NewChaCha8([32]byte{}).Read(block)
		check(t, errors.Join(err, h.Free(before)))
		want := bytes.Clone(block)
		block, err = h.Realloc(block, 2*mib)
		check(t, err)
		if !bytes.Equal(block[:mib], want) {
			t.Error("the contents changed")
		}
	})
}

func TestEveryBlockIsWritableAndApartFromThePrivateArea(t *testing.T) {
	withEachAllocator(t, "6M", func(t *testing.T, h memheap.Heap) {
		private, err := h.PrivateAlloc(2 * mib)
		check(t, err)
		wantOffset(t, h, private, h.Size())
		ones := bytes.Repeat([]byte{1}, mib)
		for i := range h.Size() / mib {
			block := alloc(t, h, mib)
			wantOffset(t, h, block, i*mib)
			copy(block, ones)
			wantErrors(t, memheap.ErrNotAllocated, h.PrivateFree(block))
		}
		if bytes.Contains(private, ones[:1]) {
			t.Error("a user block lies in the private area")
		}
		wantErrors(t, memheap.ErrNoSpace, failure(h.Alloc(1)), failure(h.PrivateAlloc(1)))
		wantErrors(t, memheap.ErrNotAllocated, h.Free(private), failure(h.Realloc(private, 8)))
		check(t, h.PrivateFree(private))
		check(t, failure(h.PrivateAlloc(2*mib)))
	})
}

func TestEmptyAndNilBlocks(t *testing.T) {
	withEachAllocator(t, "2M", func(t *testing.T, h memheap.Heap) {
		first, second := alloc(t, h, 0), alloc(t, h, 0)
		wantOffset(t, h, second, 8)
		third, err := h.Realloc(nil, 8)
		check(t, err)
		third, err = h.Realloc(third, 0)
		if third != nil {
			t.Error("Realloc to 0 returned a block")
		}
		check(t, errors.Join(err, h.Free(second), h.Free(first), h.Free(nil)))
		alloc(t, h, h.Size())
	})
}

func TestWrongCallsChangeNothing(t *testing.T) {
	withEachAllocator(t, "2M", func(t *testing.T, h memheap.Heap) {
		block, freed := alloc(t, h, 64), alloc(t, h, 64)
		check(t, h.Free(freed))
		wantErrors(t, memheap.ErrNotAllocated, h.Free(freed), failure(h.Realloc(freed, 8)),
			h.Free(block[8:]), h.Free(block[64:]), h.Free(make([]byte, 64)))
		wantErrors(t, memheap.ErrNoSpace, failure(h.Alloc(math.MaxInt)), failure(h.Align(1<<62, 8)),
			failure(h.Realloc(block, math.MaxInt)))
		invalid := []error{
			failure(h.Align(3, 8)), failure(h.Align(0, 8)), failure(h.Align(math.MinInt, 8)),
			failure(h.Alloc(-1)), failure(h.Realloc(block, -1)),
		}
		if i := slices.Index(invalid, nil); i >= 0 {
			t.Errorf("invalid call %d succeeded", i)
		}
		aligned, err := h.Align(4096, 1)
		check(t, err)
		wantOffset(t, h, aligned, 4096)
		check(t, errors.Join(h.Free(aligned), h.Free(block)))
		alloc(t, h, h.Size())
	})
}

func TestConcurrentUsersKeepTheirContents(t *testing.T) {
	withEachAllocator(t, "2M", func(t *testing.T, h memheap.Heap) {
		var users sync.WaitGroup
		for user := range byte(4) {
			users.Go(func() {
				random, mark := rand.New(rand.NewPCG(uint64(user), 0)), bytes.Repeat([]byte{user + 1}, 4096)
				blocks := make([][]byte, 16)
				for range 1000 {
					i, size := random.IntN(len(blocks)), 1+random.IntN(len(mark))
					kept := min(len(blocks[i]), size)
					block, err := h.Realloc(blocks[i], size)
					if err != nil || !bytes.Equal(block[:kept], mark[:kept]) {
						t.Errorf("user %d lost a block's contents (%v)", user, err)
						return
					}
					copy(block, mark)
					blocks[i] = block
				}
			})
		}
		users.Wait()
	})
}
