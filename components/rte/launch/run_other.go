//go:build !linux

package launch

import (
	"context"
	"errors"
	"fmt"
)

func run(context.Context, Job) error {
	return fmt.Errorf("starting ranks needs Linux: %w", errors.ErrUnsupported)
}
