//go:build !linux

package ob1

import "runtime"

// yieldCPU has only goroutines to yield to: no built-in transport reaches another process here.
func yieldCPU() { runtime.Gosched() }
