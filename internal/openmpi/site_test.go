package openmpi

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi/source"
)

// inventedDump has the format of a real dump, and a few of its names.
func inventedDump(t testing.TB) string {
	t.Helper()
	dump, err := os.ReadFile("testdata/invented.txt")
	if err != nil {
		t.Fatal(err)
	}
	return string(dump)
}

func catalogOf(t testing.TB, dump string) *Catalog {
	t.Helper()
	var c Catalog
	if err := c.ReadDump(strings.NewReader(dump)); err != nil {
		t.Fatal(err)
	}
	return &c
}

// A site is one machine's sources. Variables and flags are NAME=VALUE, with | between them.
type site struct {
	override, system, user, toml string
	variables, flags, allow      string
}

func words(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == '|' })
}

func write(t testing.TB, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// options writes the files. A variable in lower case gets Open MPI's prefix.
func (s site) options(t *testing.T) Options {
	home := t.TempDir()
	opts := Options{Environ: []string{"HOME=" + home, "OPAL_SYSCONFDIR=" + home}, Flags: words(s.flags), Allow: words(s.allow)}
	opts.Files = []string{write(t, filepath.Join(home, "ours.toml"), s.toml)}
	write(t, filepath.Join(home, source.OverrideFile), s.override)
	write(t, filepath.Join(home, "openmpi-mca-params.conf"), s.system)
	write(t, filepath.Join(home, ".openmpi", "mca-params.conf"), s.user)
	for _, pair := range words(s.variables) {
		if pair[0] >= 'a' {
			pair = source.Prefix + pair
		}
		opts.Environ = append(opts.Environ, pair)
	}
	return opts
}

// expect wants one problem for each of want, which is its severity and a part of its message.
func expect(t *testing.T, of site, problems []config.Problem, want ...string) {
	t.Helper()
	ok := len(problems) == len(want)
	for i := 0; ok && i < len(want); i++ {
		severity, part, _ := strings.Cut(want[i], ": ")
		ok = string(problems[i].Severity) == severity && strings.Contains(problems[i].Message, part)
	}
	if !ok {
		t.Errorf("%+v:\n got %q\nwant %q", of, problems, want)
	}
}
