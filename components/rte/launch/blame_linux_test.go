package launch

import (
	"errors"
	"testing"
	"time"

	"github.com/mca/mca/components/internal/control"
)

func TestALostRankIsBlamedEvenIfItsSurvivorExitsSooner(t *testing.T) {
	lost, survivor := errors.New("the lost rank's exit"), errors.New("the survivor's exit")
	q := inquiry{ranks: make([]account, 2)}
	q.hear(0, control.Message{Kind: control.Outlived, Peer: 1, Time: time.Now().Add(-time.Second)})
	q.exitedBadly(0, survivor)
	q.exitedBadly(1, lost)
	if got := q.firstCause(); !errors.Is(got, lost) {
		t.Errorf("blamed %v, want %v", got, lost)
	}
}
