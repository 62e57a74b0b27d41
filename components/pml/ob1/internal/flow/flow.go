// Package flow bounds the memory that a rank spends on one peer's messages before a receive matches them.
// The sender has credit, which each message uses up and the receiver gives back.
package flow

import "math"

// A Credit is room at a receiver: for data, and for announcements of messages whose data waits at the sender.
type Credit struct{ Bytes, Announcements int }

const (
	// MessageOverhead is charged for each eager message besides its data, so that empty ones count.
	MessageOverhead = 256
	// MostAnnouncements is a sender's credit of those.
	MostAnnouncements = 1 << 16
)

func (c Credit) plus(d Credit) Credit {
	return Credit{c.Bytes + d.Bytes, c.Announcements + d.Announcements}
}
func (c Credit) minus(d Credit) Credit {
	return Credit{c.Bytes - d.Bytes, c.Announcements - d.Announcements}
}

// A Balance is a sender's side: what the receiver will still store.
type Balance struct{ Credit }

// NewBalance returns the balance at a receiver that has window bytes for each peer.
func NewBalance(window int) Balance { return Balance{Credit{window, MostAnnouncements}} }

// Spend takes the cost of a message off.
func (b *Balance) Spend(cost Credit) { b.Credit = b.minus(cost) }

// Grant adds what the receiver has given back, and reports whether it can have been spent.
func (b *Balance) Grant(c Credit) bool {
	if uint(c.Bytes) > math.MaxInt32 || uint(c.Announcements) > uint(MostAnnouncements-b.Announcements) {
		return false
	}
	b.Credit = b.plus(c)
	return true
}

// An Account is a receiver's side.
type Account struct {
	Window int // bytes
	// charged is what the sender has spent and not been given back, and owed the part that is free again.
	charged, owed Credit
}

// Charge notes a message that has arrived, and reports whether its sender had the credit.
func (a *Account) Charge(cost Credit) bool {
	a.charged = a.charged.plus(cost)
	return a.charged.Bytes <= a.Window && a.charged.Announcements <= MostAnnouncements
}

// Release notes that a message takes no more room. It returns credit for the sender once that is worth a frame.
func (a *Account) Release(cost Credit) (grant Credit, due bool) {
	a.owed = a.owed.plus(cost)
	if a.owed.Bytes < a.Window/4 && a.owed.Announcements < MostAnnouncements/4 {
		return Credit{}, false
	}
	grant, a.charged, a.owed = a.owed, a.charged.minus(a.owed), Credit{}
	return grant, true
}

// MostMessages bounds how many messages can have credit at once.
func (a *Account) MostMessages() int { return a.Window/MessageOverhead + MostAnnouncements }
