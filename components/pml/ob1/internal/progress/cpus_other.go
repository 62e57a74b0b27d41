//go:build !linux

package progress

import (
	"math/big"
	"runtime"
)

// yieldCPU has only goroutines to yield to: no built-in transport reaches another process here.
func yieldCPU() { runtime.Gosched() }

func allowedCPUs() *big.Int { return new(big.Int) }
func cpuQuota() Quota       { return Quota{} }
