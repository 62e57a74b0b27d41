package manual

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mca/mca/tests/need"
)

// Each of these pages opens with a program, and with a console block that runs it.
func TestSampleProgramsPrintWhatTheirPagesShow(t *testing.T) {
	t.Parallel()
	bin := need.Built(t, "./samples/greet", "./samples/counter", "./samples/resume")
	for page, program := range map[string]string{"parallel.md": "greet", "memory.md": "counter", "checkpoints.md": "resume"} {
		_, rest, found := strings.Cut(read(t, filepath.Join(checkout, "docs", page)), "```console\n")
		if !found {
			t.Fatalf("%s has no console block", page)
		}
		block, _, _ := strings.Cut(rest, "```")
		folder := t.TempDir()
		for _, step := range regexp.MustCompile(`(?m)^\$ `).Split(block, -1)[1:] {
			line, shown, _ := strings.Cut(step, "\n")
			wantLike(t, run(t, folder, bin, strings.Replace(line, "go run .", program, 1)), shown)
		}
	}
}
