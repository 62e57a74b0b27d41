package identity

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mca/mca/components/internal/ancestors"
)

var shells = []string{"sh", "ash", "bash", "csh", "dash", "fish", "ksh", "tcsh", "zsh"}

// A slurmShell is a process that Slurm started as a task, but whose commands no other task runs: a shell
// on the terminal of srun --pty, or a batch script. The commands inherit its variables, and are no ranks.
// A batch script has those of a step if it was submitted from one.
type slurmShell int

func findSlurmShell() (shell slurmShell, found bool) {
	pid, err := strconv.Atoi(os.Getenv("SLURM_TASK_PID"))
	if err != nil {
		return 0, false
	}
	shell = slurmShell(pid)
	commandLine, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	words := strings.Split(strings.TrimSuffix(string(commandLine), "\x00"), "\x00")
	if slices.ContainsFunc(words, func(word string) bool { return filepath.Base(word) == "slurm_script" }) {
		return shell, true
	}
	isShell := slices.Contains(shells, filepath.Base(words[0]))
	hasScript := slices.ContainsFunc(words[1:], func(word string) bool { return !strings.HasPrefix(word, "-") })
	return shell, isShell && !hasScript && strings.HasPrefix(shell.file(0), "/dev/pts/")
}

// file names what the shell has open under a descriptor.
func (s slurmShell) file(descriptor int) string {
	target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", int(s), descriptor))
	return target
}

// ofSlurmShell reports whether the variables were set for such a shell, and not for this process.
func ofSlurmShell(names ...string) bool {
	shell, found := findSlurmShell()
	return found && ancestors.SharesVariables(int(shell), names...)
}

// socketOfSlurmShell is the same for a socket. Its number alone could be another launcher's as well.
func socketOfSlurmShell(socket int) bool {
	shell, found := findSlurmShell()
	own, err := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", socket))
	return found && err == nil && own == shell.file(socket)
}

// terminalAdvice is for rank 0 behind a shell that was not recognized, whose other ranks never come.
func terminalAdvice(rank int) string {
	if rank != 0 || os.Getenv("SLURM_PTY_PORT") == "" {
		return ""
	}
	return "; if you typed this command in the shell of srun --pty, only that task runs it: start the ranks with mca run, or with srun --overlap"
}
