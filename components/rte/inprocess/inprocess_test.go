package inprocess_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mca/mca/components/rte"
	"github.com/mca/mca/components/rte/inprocess"
	"github.com/mca/mca/components/rte/lone"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// eachRank closes a rank as soon as its part returns.
func eachRank(t *testing.T, n int, part func(rte.Launcher)) {
	var ranks sync.WaitGroup
	for _, component := range inprocess.Ranks(n) {
		ranks.Go(func() {
			rt, err := framework.Open(t.Context(), framework.Options{Sources: []config.Source{{}}}, lone.Component, component)
			if err == nil {
				err = errors.Join(rte.Framework.Use(rt, func(l rte.Launcher) error { part(l); return nil }), rt.Close(t.Context()))
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	ranks.Wait()
}

func TestRoundsKeepApart(t *testing.T) {
	eachRank(t, 3, func(l rte.Launcher) {
		for round := range 100 {
			if all, err := rte.Exchange(t.Context(), l, round+l.Rank()); err != nil || !slices.Equal(all, []int{round, round + 1, round + 2}) {
				t.Errorf("round %d: %v, %v", round, all, err)
			}
		}
	})
}

func TestClosedRankIsNamed(t *testing.T) {
	eachRank(t, 3, func(l rte.Launcher) {
		for i := 0; i < 2 && l.Rank() != 1; i++ {
			if _, err := l.Exchange(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "rank 1 was lost: it has closed") {
				t.Errorf("got %v", err)
			}
		}
	})
}

func TestRankThatGivesUpIsNamed(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	eachRank(t, 2, func(l rte.Launcher) {
		if l.Rank() == 0 {
			if _, err := l.Exchange(ended, nil); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
		}
		if _, err := l.Exchange(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "rank 0 was lost: it gave up") {
			t.Errorf("got %v", err)
		}
	})
}
