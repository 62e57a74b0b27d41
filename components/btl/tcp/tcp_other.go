//go:build !linux

package tcp

import (
	"context"
	"fmt"

	"github.com/mca/mca/components/btl"
	"github.com/mca/mca/framework"
)

func open(context.Context, *framework.Host) (btl.Transport, error) {
	return nil, fmt.Errorf("%w: it needs Linux", framework.ErrUnavailable)
}
