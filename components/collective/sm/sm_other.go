//go:build !linux

package sm

import (
	"context"
	"fmt"

	"github.com/mca/mca/components/collective"
	"github.com/mca/mca/framework"
)

func open(context.Context, *framework.Host) (collective.Provider, error) {
	return nil, fmt.Errorf("%w: it needs Linux", framework.ErrUnavailable)
}
