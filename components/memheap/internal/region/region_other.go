//go:build !linux

package region

// Map fails, because a region needs Linux's memfd_create.
func Map(int, Mode) (*Region, error) { return nil, ErrNeedsLinux }

// Close fails as Map does.
func (*Region) Close() error { return ErrNeedsLinux }

// Clear fails as Map does.
func (*Region) Clear(int, int) error { return ErrNeedsLinux }

// A View needs Linux too.
type View struct{ Bytes []byte }

// View fails as Map does.
func (*Region) View(int, int, int) (*View, error) { return nil, ErrNeedsLinux }

// Close fails as Map does.
func (*View) Close() error { return ErrNeedsLinux }

// A Window needs Linux too.
type Window struct{ Own []byte }

// NewWindow fails as Map does.
func NewWindow(*Region, int, int) (*Window, error) { return nil, ErrNeedsLinux }

// Attach fails as Map does.
func (*Window) Attach(string) ([]byte, error) { return nil, ErrNeedsLinux }

// Close fails as Map does.
func (*Window) Close() error { return ErrNeedsLinux }
