// Package manual keeps the README and the pages true: their commands run, and their links lead somewhere.
package manual

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var checkout, _ = filepath.Abs("../..")

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

var (
	code        = regexp.MustCompile("(?s)```.*?```")
	link        = regexp.MustCompile(`\]\(([^):\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

func prose(t *testing.T, path string) string { return code.ReplaceAllString(read(t, path), "") }

func anchors(page string) (all []string) {
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		all = append(all, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return all
}

// pages returns the path of each page of the manual, from the top of the checkout.
func pages() []string {
	all := []string{"README.md"}
	for _, pattern := range []string{"docs/*.md", "examples/*/README.md"} {
		found, _ := fs.Glob(os.DirFS(checkout), pattern)
		all = append(all, found...)
	}
	return all
}

func TestLinksLeadSomewhere(t *testing.T) {
	contents := read(t, filepath.Join(checkout, "README.md"))
	for _, page := range pages() {
		if strings.HasPrefix(page, "docs/") && !strings.Contains(contents, "]("+page+") |") {
			t.Errorf("the README's table lacks %s", page)
		}
		path := filepath.Join(checkout, page)
		for _, match := range link.FindAllStringSubmatch(prose(t, path), -1) {
			target := path
			file, anchor, _ := strings.Cut(match[1], "#")
			if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			if _, err := os.Stat(target); err != nil || anchor != "" && !slices.Contains(anchors(prose(t, target)), anchor) {
				t.Errorf("%s links to %s, which is not there", page, match[1])
			}
		}
	}
}
