package flow

import (
	"math/rand/v2"
	"testing"
)

func TestASenderWithinItsBalanceStaysWithinTheWindow(t *testing.T) {
	window := Credit{Bytes: 10_000, Announcements: 1000}
	random := rand.New(rand.NewPCG(1, 2))
	balance, account := NewBalance(window), Account{Window: window}
	var stored []Credit
	for range 10_000 {
		cost := Credit{Bytes: random.IntN(window.Bytes / 2), Announcements: random.IntN(2)}
		switch {
		case cost.Bytes <= balance.Bytes:
			balance.Spend(cost)
			if !account.Charge(cost) {
				t.Fatalf("%+v was refused at %+v", cost, account)
			}
			stored = append(stored, cost)
		case len(stored) == 0:
			t.Fatalf("with nothing stored, the sender has only %+v", balance)
		default:
			if grant, due := account.Release(stored[0]); due && !balance.Grant(grant) {
				t.Fatalf("the grant %+v was refused", grant)
			}
			stored = stored[1:]
		}
	}
}

func TestCreditThatWasNeverThereIsRefused(t *testing.T) {
	for _, cost := range []Credit{{Bytes: 101}, {Announcements: 11}} {
		if account := (Account{Window: Credit{100, 10}}); account.Charge(cost) {
			t.Errorf("%+v was charged", cost)
		}
	}
	for _, grant := range []Credit{{Bytes: -1}, {Announcements: -1}, {Announcements: 1}} {
		if balance := NewBalance(Credit{100, 10}); balance.Grant(grant) {
			t.Errorf("%+v was granted", grant)
		}
	}
}
