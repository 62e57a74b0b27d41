package group

import "testing"

// Saved messages carry their context, so it must not change between releases.
// The value is the SHA-256 of the three little-endian numbers, worked out elsewhere.
func TestChildContextIsStable(t *testing.T) {
	if got, want := childContext(jobContext, 1, 2), uint64(0x7afbd94f838d496a); got != want {
		t.Errorf("got %#x, want %#x", got, want)
	}
}
