// Command empty is the least that a cobra program can do.
package main

import (
	"os"

	"github.com/spf13/cobra"
)

func main() {
	if (&cobra.Command{Use: "empty", Run: func(*cobra.Command, []string) {}}).Execute() != nil {
		os.Exit(1)
	}
}
