//go:build !linux

package exchange

import (
	"errors"
	"fmt"

	"github.com/mca/mca/components/rte/internal/session"
)

// underLauncher fails, since to decline would run each rank as a job of its own.
func (p setup) underLauncher(string, bool) (session.Connect, error) {
	return nil, fmt.Errorf("joining a job of mpirun or srun needs Linux: %w", errors.ErrUnsupported)
}
