package migrating_test

import (
	"regexp"
	"strings"
	"testing"
)

// Each code block follows a link to its file, and is all of that file after its imports.
func TestThePageShowsTheseFiles(t *testing.T) {
	page := read(t, "../../../docs/migrating.md")
	block := regexp.MustCompile(`\(\.\./tests/peers/migrating/([^)]+)\)\W*\n` + "```\\w+\n((?s).*?)```\n")
	blocks := block.FindAllStringSubmatch(page, -1)
	if fences := strings.Count(page, "```"); len(blocks) == 0 || fences != 2*len(blocks) {
		t.Fatalf("%d of the page's %d blocks follow a link to their file", len(blocks), fences/2)
	}
	for _, block := range blocks {
		want := read(t, block[1])
		if _, code, hasImports := strings.Cut(want, "\n)\n\n"); hasImports {
			want = code
		}
		if block[2] != want {
			t.Errorf("the page's block for %s should be:\n%s", block[1], want)
		}
	}
}

func TestThePortIsShorter(t *testing.T) {
	before, after := read(t, "before/before.go"), read(t, "after/after.go")
	if len(after) >= len(before) || strings.Count(after, "\n") >= strings.Count(before, "\n") {
		t.Errorf("the port has %d bytes, and the original %d", len(after), len(before))
	}
}
