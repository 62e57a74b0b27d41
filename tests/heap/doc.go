// Package heap tries the symmetric heap between real processes. It has only tests.
package heap
