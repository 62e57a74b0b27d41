package contract

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mca/mca/tests/need"
)

var (
	commandLine = regexp.MustCompile(`(?m)^  (\S+) `)
	flagLine    = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)( \S+)?.*?(?: \(default (.*)\))?$`)
)

// The facts come from the built program's help, so that they cover all that its main adds.
func TestCommandsAndFlags(t *testing.T) {
	bin := need.Built(t, "../../cmd/mca")
	today := facts{}
	var visit func(args ...string)
	visit = func(args ...string) {
		help, err := exec.Command(filepath.Join(bin, "mca"), append([]string{"help"}, args...)...).Output()
		must(t, err)
		command := strings.Join(append([]string{"mca"}, args...), " ")
		today.add(command)
		for _, match := range flagLine.FindAllStringSubmatch(section(help, "Flags")+"\n"+section(help, "Global Flags"), -1) {
			short, long, operand, fallback := match[1], match[2], match[3], match[4]
			today.add(command, long, map[bool]string{true: "is a switch", false: "takes a value"}[operand == ""])
			if short != "" {
				today.add(command, long, "is also", short)
			}
			if fallback != "" {
				today.add(command, long, "defaults to", fallback)
			}
		}
		for _, match := range commandLine.FindAllStringSubmatch(section(help, "Available Commands"), -1) {
			if name := match[1]; name == "completion" || name == "help" {
				today.add(command, name) // their flags are cobra's
			} else {
				visit(append(args[:len(args):len(args)], name)...)
			}
		}
	}
	visit()
	hold(t, "commands.txt", today)
}

func section(help []byte, title string) string {
	_, rest, _ := strings.Cut(string(help), "\n"+title+":\n")
	lines, _, _ := strings.Cut(rest, "\n\n")
	return lines
}
