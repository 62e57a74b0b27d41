// Package samples holds the Go samples of the manual that no example has, so that they are compiled.
// Each file is named after its page. Nothing imports this package.
package samples
