//go:build !amd64 || purego

package vector

const supported = false

var kernels [][operations]kernel
