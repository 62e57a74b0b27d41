package ob1_test

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/mca/mca/components/pml"
)

func TestBandwidthStripesAndLatencyLeads(t *testing.T) {
	wide, quick := newWire("wide"), newWire("quick")
	wide.traits.Bandwidth, wide.traits.Latency = 300, 5
	a, b := overWires(t, nil, wide, quick)
	const bulk = 400_000
	for range 4 {
		transfer(t, a, b, 1, 256+bulk)
	}
	if sent := a.sentOver("wide"); sent.Bytes != 3*bulk || sent.Rendezvous != 0 {
		t.Errorf("the wide transport carried %+v, want three quarters and no first frame", sent)
	}
}

func TestOnlyTheMostExclusiveTransportIsUsed(t *testing.T) {
	top := newWire("top")
	top.exclusivity, top.traits.Bandwidth = 2, 0
	a, b := overWires(t, nil, newWire("other"), top)
	transfer(t, a, b, 1, 10_000)
	if a.sentOver("other").Bytes != 0 || a.sentOver("top").Bytes != 10_000 {
		t.Errorf("sent %+v", a.Stats().Paths)
	}
}

func TestUnreachablePeersAreNamed(t *testing.T) {
	_, err := connect(t, 2, nil)
	for _, want := range []string{"rank 0", "rank 1", "btl", "self: it reaches only its own rank"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v does not say %q", err, want)
		}
	}
	a, b := overWires(t, settings{"btl": "w"}, newWire("w"))
	if err := a.Send(t.Context(), at(0, 0), nil, pml.Standard); err == nil || !strings.Contains(err.Error(), "cannot reach rank 0") {
		t.Errorf("a send to itself without self gave %v", err)
	}
	transfer(t, a, b, 1, 1)
	check(t, a.Leave(bounded(t)))
}

func TestEditsThatCannotApply(t *testing.T) {
	ctx := bounded(t)
	a, b := overWires(t, settings{"btl": "^spare"}, newWire("w"), newWire("spare"))
	if err := a.runtime.Set(ctx, "btl", "self"); err == nil || !strings.Contains(err.Error(), "cannot reach rank 1") {
		t.Errorf("cutting off a peer gave %v", err)
	}
	check(t, a.runtime.Set(ctx, "btl", "self,spare"))
	if setting := must(a.runtime.Snapshot().Lookup("btl")); setting.Pending == nil || setting.Value != "^spare" {
		t.Errorf("asking for a closed transport gave %+v", setting)
	}
	transfer(t, a, b, 1, 1)
}

func TestReroutingUnderLoad(t *testing.T) {
	w := newWire("w")
	w.lag, w.traits.MaxSendSize = 3, 16<<10
	ranks := overMemory(t, 2, nil, w.component())
	sizes := []int{0, 100, 3000, 200_000, 8}
	const count = 1000
	message := func(i int) []byte { return noise(i, sizes[i%len(sizes)]) }
	// The ranks change their routes at different moments, with several messages under way.
	edit := func(ctx context.Context, r rank, i, every int) error {
		if i%every != 0 {
			return nil
		}
		return r.runtime.Set(ctx, "btl", []string{"^sm", ""}[i/every%2])
	}
	together(t,
		func(ctx context.Context) error {
			var requests []pml.Request
			for i := range count {
				requests = append(requests, must(ranks[0].StartSend(ctx, at(1, 0), message(i), pml.Standard)))
				if i >= 8 {
					must(requests[i-8].Wait(ctx))
				}
				if err := edit(ctx, ranks[0], i, 7); err != nil {
					return err
				}
			}
			return ranks[0].Leave(ctx)
		},
		func(ctx context.Context) error {
			buf := make([]byte, 200_000)
			for i := range count {
				if status, err := ranks[1].Recv(ctx, at(0, 0), buf); err != nil || !bytes.Equal(buf[:status.Size], message(i)) {
					return fmt.Errorf("message %d is wrong: %w", i, err)
				}
				if err := edit(ctx, ranks[1], i, 11); err != nil {
					return err
				}
			}
			return nil
		})
	if ranks[0].sentOver("w").Eager < 50 || ranks[0].sentOver("sm").Eager < 50 {
		t.Errorf("sent %+v, want both transports used", ranks[0].Stats().Paths)
	}
}

func TestAnUnreachableRankIsExplainedUnlessThatIsOff(t *testing.T) {
	for value, explained := range map[string]bool{"true": true, "false": false} {
		_, err := connect(t, 2, settings{"bml_r2_show_unreach_errors": value})
		if err == nil || !strings.Contains(err.Error(), "cannot reach") || strings.Contains(err.Error(), "self: ") != explained {
			t.Errorf("with %s: %v", value, err)
		}
	}
}
