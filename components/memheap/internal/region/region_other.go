//go:build !linux

package region

// Map fails, because a region needs Linux's memfd_create.
func Map(int, Mode) (*Region, error) { return nil, ErrNeedsLinux }

// Close fails as Map does.
func (*Region) Close() error { return ErrNeedsLinux }
