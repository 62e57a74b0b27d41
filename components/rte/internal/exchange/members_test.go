package exchange

import (
	"bytes"
	"strings"
	"testing"

	"github.com/mca/mca/components/rte/internal/identity"
)

func TestAdmission(t *testing.T) {
	for name, c := range map[string]struct {
		came, left      []int
		claim           claim
		reason          string
		tryAgain, fault bool
	}{
		"a missing rank":         {came: []int{1}, claim: claim{Rank: 2, Size: 3}},
		"rank 0 itself":          {claim: claim{Rank: 0, Size: 3, Nonce: "own"}},
		"another rank 0":         {claim: claim{Rank: 0, Size: 3}, reason: "two processes came as rank 0", fault: true},
		"a rank past the end":    {claim: claim{Rank: 3, Size: 3}, reason: "rank 3 of 3", fault: true},
		"a twin, early":          {came: []int{1}, claim: claim{Rank: 1, Size: 3}, reason: "two processes", fault: true},
		"a twin, late":           {came: []int{1, 2}, claim: claim{Rank: 1, Size: 3}, reason: "two processes"},
		"a rank of the next job": {came: []int{1, 2}, left: []int{1}, claim: claim{Rank: 1, Size: 2}, reason: "earlier job", tryAgain: true},
	} {
		m := newMembers(setup{Place: identity.Place{Size: 3}}, "own")
		for _, rank := range c.came {
			_, _ = m.admit(claim{Rank: rank, Size: 3}, newPeer(new(bytes.Buffer)))
		}
		for _, rank := range c.left {
			m.leave(rank)
		}
		answer, fault := m.admit(c.claim, newPeer(new(bytes.Buffer)))
		rightReason := strings.Contains(answer.Reason, c.reason) && (answer.Reason == "") == (c.reason == "")
		if !rightReason || answer.TryAgain != c.tryAgain || (fault != nil) != c.fault {
			t.Errorf("%s: got %+v, %v", name, answer, fault)
		}
	}
}
