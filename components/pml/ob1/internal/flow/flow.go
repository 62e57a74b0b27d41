// Package flow bounds the memory that a rank spends on one peer's messages before a receive matches them.
// The sender has credit, which each message uses up and the receiver gives back.
package flow

import "math"

// A Credit is room at a receiver: for data, and for announcements of messages whose data waits at the sender.
type Credit struct{ Bytes, Announcements int }

// MessageOverhead is charged for each eager message besides its data, so that empty ones count.
const MessageOverhead = 256

func (c Credit) plus(d Credit) Credit {
	return Credit{c.Bytes + d.Bytes, c.Announcements + d.Announcements}
}
func (c Credit) minus(d Credit) Credit {
	return Credit{c.Bytes - d.Bytes, c.Announcements - d.Announcements}
}

// A Balance is a sender's side: what the receiver will still store.
type Balance struct {
	Credit
	window Credit
}

// NewBalance returns the balance at a receiver that has this much room for each peer.
func NewBalance(window Credit) Balance { return Balance{window, window} }

// Spend takes the cost of a message off.
func (b *Balance) Spend(cost Credit) { b.Credit = b.minus(cost) }

// Grant adds what the receiver has given back, and reports whether it can have been spent.
func (b *Balance) Grant(c Credit) bool {
	if uint(c.Bytes) > math.MaxInt32 || uint(c.Announcements) > uint(b.window.Announcements-b.Announcements) {
		return false
	}
	b.Credit = b.plus(c)
	return true
}

// An Account is a receiver's side.
type Account struct {
	Window Credit
	// charged is what the sender has spent and not been given back, and owed the part that is free again.
	charged, owed Credit
}

// Charge notes a message that has arrived, and reports whether its sender had the credit.
func (a *Account) Charge(cost Credit) bool {
	a.charged = a.charged.plus(cost)
	return a.charged.Bytes <= a.Window.Bytes && a.charged.Announcements <= a.Window.Announcements
}

// Full reports whether the sender can announce no more messages.
func (a *Account) Full() bool { return a.charged.Announcements >= a.Window.Announcements }

// Release notes that a message takes no more room. It returns credit for the sender once that is worth a frame.
func (a *Account) Release(cost Credit) (grant Credit, due bool) {
	a.owed = a.owed.plus(cost)
	if a.owed.Bytes < a.Window.Bytes/4 && a.owed.Announcements < a.Window.Announcements/4 {
		return Credit{}, false
	}
	grant, a.charged, a.owed = a.owed, a.charged.minus(a.owed), Credit{}
	return grant, true
}

// MostMessages bounds how many messages can have credit at once.
func (a *Account) MostMessages() int { return a.Window.Bytes/MessageOverhead + a.Window.Announcements }
