// Package reference keeps docs/parameters.md true to the built-in components' declarations.
package reference

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/mca/mca/components/job"
)

var update = flag.Bool("update", false, "rewrite docs/parameters.md")

const path = "../../docs/parameters.md"

func TestTheReferenceMatchesTheDeclarations(t *testing.T) {
	want := render(t, job.Components())
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if drift := diff.Diff(path, []byte(strings.ReplaceAll(string(got), "\r\n", "\n")), "declarations", []byte(want)); drift != nil {
		t.Errorf("run go test ./tests/reference -update\n%s", drift)
	}
}

func TestHelpStaysText(t *testing.T) {
	if got, want := text("a|b <i> *c* `d` e_f\ng"), "a\\|b \\<i> \\*c\\* \\`d\\` e_f g"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
