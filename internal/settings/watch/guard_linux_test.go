package watch

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/mca/mca/tests/need"
)

func TestGuardRefusesWhatAnotherUserPutInASharedFolder(t *testing.T) {
	t.Parallel()
	need.Root(t)
	shared := t.TempDir()
	must(os.Chmod(shared, 0o777))
	at := func(name string) string { return filepath.Join(shared, name) }
	for _, name := range []string{"own", "foreign", "foreign-folder/own"} {
		write(at(name), 1)
	}
	for link, to := range map[string]string{"to-own": "own", "to-foreign": "foreign", "to-folder": "foreign-folder/own", "foreign-link": "own"} {
		must(os.Symlink(to, at(link)))
	}
	for _, name := range []string{"foreign", "foreign-folder", "foreign-link"} {
		must(os.Lchown(at(name), 12345, 12345))
	}
	const none = GuardPath + 1
	for name, refusedFrom := range map[string]Guard{
		"own": none, "to-own": none, "foreign-folder/own": GuardPath,
		"foreign": GuardFile, "to-foreign": GuardFile, "to-folder": GuardFile, "foreign-link": GuardFile,
	} {
		for _, guard := range []Guard{GuardNothing, GuardFile, GuardPath} {
			got := Read(t.Context(), Target{Path: at(name), Guard: guard})
			if refused := guard >= refusedFrom; errors.Is(got.Err, ErrUntrusted) != refused || !refused && text(got) != body(1) {
				t.Errorf("%s with guard %d: got %q", name, guard, text(got))
			}
		}
	}
}
