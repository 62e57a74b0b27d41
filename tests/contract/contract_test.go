// Package contract pins what scripts and settings files rely on. A record in testdata holds one
// fact a line. A new fact passes, and one that is gone or changed fails.
package contract

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "add new facts to the records in testdata; a fact is removed only by hand")

type facts map[string]bool

func (f facts) add(words ...string) { f[strings.Join(words, " ")] = true }

func (f facts) without(other facts) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f)), func(fact string) bool { return other[fact] })
}

// hold compares today's facts with a record.
func hold(t *testing.T, record string, today facts) {
	t.Helper()
	path := filepath.Join("testdata", record)
	text, err := os.ReadFile(path)
	if !*update || !os.IsNotExist(err) {
		must(t, err)
	}
	recorded := facts{}
	for line := range strings.Lines(string(text)) {
		recorded.add(strings.TrimSpace(line))
	}
	gone, added := recorded.without(today), today.without(recorded)
	switch {
	case len(gone) > 0:
		t.Errorf("%s no longer holds:\n%s\nnew facts:\n%s", path, strings.Join(gone, "\n"), strings.Join(added, "\n"))
	case *update:
		must(t, os.WriteFile(path, []byte(strings.Join(slices.Sorted(maps.Keys(today)), "\n")+"\n"), 0o644))
	case len(added) > 0:
		t.Logf("%d facts are not in %s yet; -update adds them", len(added), path)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
