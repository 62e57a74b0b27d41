package raw

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestCopyDoesWhatTheBuiltInDoes(t *testing.T) {
	const size = 1<<20 + 3
	memory := make([]byte, 3*size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(memory)
	for _, c := range []struct{ to, toSize, from, fromSize int }{
		{0, 5, size, 5}, {0, size, size, size}, {0, size, size, size + 9}, {size, size + 9, 0, size}, {7, size, 0, size}, {0, size, 7, size},
	} {
		got, want := bytes.Clone(memory), bytes.Clone(memory)
		Copy(got[c.to:][:c.toSize], got[c.from:][:c.fromSize])
		copy(want[c.to:][:c.toSize], want[c.from:][:c.fromSize])
		if !bytes.Equal(got, want) {
			t.Errorf("%+v: the memory differs", c)
		}
	}
}
