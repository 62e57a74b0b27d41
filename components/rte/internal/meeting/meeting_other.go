//go:build !linux

package meeting

import (
	"errors"
	"fmt"

	"github.com/mca/mca/components/rte/internal/session"
)

// prepare fails, since to decline would run each rank as a job of its own.
func (p plan) prepare() (session.Connect, error) {
	return nil, fmt.Errorf("joining a job of mpirun or srun needs Linux: %w", errors.ErrUnsupported)
}
