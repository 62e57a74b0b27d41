//go:build !unix

package identity

func inheritedSocket(int) bool { return false }
