//go:build !linux

package progress

import (
	"math/big"
	"runtime"
)

// yieldCPU has only goroutines to yield to: no built-in transport reaches another process here.
func yieldCPU() { runtime.Gosched() }

// AllowedCPUs returns none, since they are unknown.
func AllowedCPUs() *big.Int { return new(big.Int) }
