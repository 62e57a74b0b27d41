//go:build !linux

package pin

// Process returns the locker of this process's memory, if the system has one.
func Process() (Locker, bool) { return nil, false }
