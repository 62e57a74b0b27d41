//go:build !linux

package region

import "errors"

// Map fails, because a region needs Linux's memfd_create.
func Map(int, Mode) (*Region, error) { return nil, errors.ErrUnsupported }

// Close fails as Map does.
func (*Region) Close() error { return errors.ErrUnsupported }
