package ob1_test

import (
	"bytes"
	"testing"

	"github.com/mca/mca/components/btl/tcp"
	"github.com/mca/mca/components/pml"
)

func TestABurstArrivesWithoutAnotherCallOfItsSender(t *testing.T) {
	for _, encrypt := range []string{"false", "true"} {
		ranks, err := connect(t, 2, settings{"btl_tcp_if_include": "lo", "btl_tcp_encrypt": encrypt}, tcp.Component)
		check(t, err)
		ctx := bounded(t)
		for _, count := range []int{1, 3, 10, 100, 1000} {
			messages := make([][]byte, count)
			for i := range messages {
				messages[i] = noise(i, i%50)
			}
			for _, message := range messages {
				must(ranks[0].StartSend(ctx, at(1, 0), message, pml.Standard))
			}
			buf := make([]byte, 50)
			for i, message := range messages {
				status := must(ranks[1].Recv(ctx, at(0, 0), buf))
				if !bytes.Equal(buf[:status.Size], message) {
					t.Fatalf("message %d of %d differs", i, count)
				}
			}
		}
	}
}
