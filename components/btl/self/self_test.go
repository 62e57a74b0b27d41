package self_test

import (
	"testing"

	"github.com/mca/mca/components/btl/btltest"
	"github.com/mca/mca/components/btl/self"
)

func TestConformance(t *testing.T) { btltest.Conform(t, nil, self.Component) }
