package manual

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mca/mca/tests/need"
)

func blocks(t *testing.T, language string) (all []string) {
	readme := read(t, filepath.Join(checkout, "README.md"))
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(readme, -1) {
		all = append(all, match[1])
	}
	if len(all) == 0 {
		t.Fatalf("the README has no %s block", language)
	}
	return all
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// run gives a shell line's output, with none of this machine's settings in its home or variables.
func run(t *testing.T, folder, bin, line string) string {
	cmd := exec.CommandContext(t.Context(), "sh", "-c", line)
	cmd.Dir, cmd.Env = folder, []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	out, _ := cmd.CombinedOutput() // a finding is a failure too, and the output says which
	return string(out)
}

func wantLike(t *testing.T, got, shown string) {
	t.Helper()
	pattern := strings.ReplaceAll(regexp.QuoteMeta(shown), `\.\.\.`, ".*")
	if !regexp.MustCompile("(?s)^" + pattern + "$").MatchString(got) {
		t.Errorf("the output is\n%swant\n%s", got, shown)
	}
}

func TestConsoleBlocksShowWhatHappens(t *testing.T) {
	t.Parallel()
	bin := need.Built(t, "../../cmd/mca", "../../examples/minimal", "../../examples/ring", "../../examples/histogram")
	for _, block := range blocks(t, "console") {
		first, _, _ := strings.Cut(block, "\n")
		t.Run(first, func(t *testing.T) {
			if strings.Contains(block, "--catalog auto") {
				need.Program(t, "ompi_info")
			}
			folder := t.TempDir()
			for _, step := range regexp.MustCompile(`(?m)^\$ `).Split(block, -1)[1:] {
				line, shown, _ := strings.Cut(step, "\n")
				if file, ok := strings.CutPrefix(line, "cat "); ok {
					write(t, filepath.Join(folder, file), shown)
					continue
				}
				wantLike(t, run(t, folder, bin, strings.ReplaceAll(line, "go run ./examples/", "")), shown)
			}
		})
	}
}

func TestPrograms(t *testing.T) {
	t.Parallel()
	programs := blocks(t, "go")
	if len(programs) != 2 {
		t.Fatalf("the README has %d programs; this test knows two", len(programs))
	}
	if minimal := read(t, filepath.Join(checkout, "examples/minimal/main.go")); programs[0] != minimal {
		t.Errorf("the README's first program should be:\n%s", minimal)
	}
	source := filepath.Join(t.TempDir(), "pi.go")
	write(t, source, programs[1])
	wantLike(t, run(t, t.TempDir(), need.Built(t, source), "pi"), strings.Repeat("... has 3.141592...\n", 4))
}
