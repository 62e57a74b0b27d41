package unixbtl_test

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/components/btl/btltest"
	"github.com/mca/mca/components/job"
	"github.com/mca/mca/components/pml"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/tests/manual/samples/unixbtl"
)

func TestConformance(t *testing.T) { btltest.Conform(t, nil, unixbtl.Component) }

var sends, dials atomic.Int64

type countingMessenger struct{ pml.Messenger }

func (m countingMessenger) Send(ctx context.Context, to pml.Envelope, data []byte, mode pml.Mode) error {
	sends.Add(1)
	return m.Messenger.Send(ctx, to, data, mode)
}

var countSends = pml.Wrappers.Component("count", 1, func(context.Context, *framework.Host) (pml.Wrapper, error) {
	return func(inner pml.Messenger) pml.Messenger { return countingMessenger{inner} }, nil
})

type countingTransport struct{ btl.Transport }

func (t countingTransport) Dial(ctx context.Context, rank int, address []byte) ([]btl.Link, error) {
	dials.Add(1)
	return t.Transport.Dial(ctx, rank, address)
}

var countDials = btl.Wrappers.Component("count", 1, func(context.Context, *framework.Host) (btl.Wrapper, error) {
	return func(inner btl.Transport) btl.Transport { return countingTransport{inner} }, nil
})

func TestAJobRunsOverTheSampleAndItsWrappers(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the sample has not been run on Windows")
	}
	for setting, want := range map[[2]string][2]int64{
		{"crcp", "none"}: {2, 4}, {"crcp", "bkmrk"}: {2, 4}, {"pmlwrap", "^count"}: {0, 4}, {"btlwrap", "^count"}: {2, 0},
	} {
		sends.Store(0)
		dials.Store(0)
		ctx, opts := t.Context(), framework.Options{Sources: []config.Source{config.Values(map[string]string{"btl": "self,unix", setting[0]: setting[1]})}}
		body := func(ctx context.Context, j *job.Job) error {
			data, buf := btltest.NewFrame(0, 300_000).Payload, make([]byte, 300_000)
			_, err := j.SendRecv(ctx, 1-j.Rank(), 0, data, 1-j.Rank(), 0, buf)
			if string(buf) != string(data) {
				t.Error("the message has changed")
			}
			return err
		}
		err := job.RunInProcess(ctx, 2, opts, body, unixbtl.Component, countSends, countDials)
		if got := [2]int64{sends.Load(), dials.Load()}; err != nil || got != want {
			t.Errorf("%v: sends and dials = %v, want %v (%v)", setting, got, want, err)
		}
	}
}
