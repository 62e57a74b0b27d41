package script

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// MPICH and its offspring have an mpirun too, whose -bind-to and -map-by take other values.

var (
	otherMPIName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)mpich|mvapich|\bi?impi\b|(?:intel|oneapi)[-_/]?mpi|\bmpi/intel`)
	})
	openMPIName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)open-?mpi|hpcx`) })
)

// module follows the arguments of module, or of its short form ml.
func (sh *shell) module(args []Word) {
	if len(args) > 0 && slices.Contains([]string{"purge", "unload", "rm", "del"}, args[0].Text) {
		sh.otherMPI = sh.otherMPI && args[0].Text != "purge" && !slices.ContainsFunc(args, namesOtherMPI)
		return
	}
	for _, arg := range args {
		switch {
		case strings.HasPrefix(arg.Text, "-"): // ml unloads it
		case openMPIName().MatchString(arg.Text):
			sh.otherMPI = false
		case namesOtherMPI(arg):
			sh.otherMPI = true
		}
	}
}

func namesOtherMPI(word Word) bool { return otherMPIName().MatchString(word.Text) }

// isOfOtherMPI reports whether a command that starts with a launcher's name runs another MPI's.
func (sh *shell) isOfOtherMPI(command []Word) bool {
	return !slices.ContainsFunc(command, isMCAFlag) && !openMPIName().MatchString(command[0].Text) && (sh.otherMPI || namesOtherMPI(command[0]))
}
