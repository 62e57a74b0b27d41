package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mca/mca/internal/settings/limit"
)

func expectError(t *testing.T, target Target, kind error, words string) {
	t.Helper()
	got := Read(t.Context(), target)
	if !errors.Is(got.Err, kind) || !strings.Contains(text(got), words) || strings.Contains(text(got), target.Path) {
		t.Errorf("%s: got %.80q, want %q with %q and without the path", target.Path, text(got), kind, words)
	}
	if got.Data != nil || got.Files != nil || got.ReadAt.IsZero() {
		t.Errorf("%s: an error came with data or without a time", target.Path)
	}
}

func sized(path string, size int) string {
	put(path, "")
	must(os.Truncate(path, int64(size)))
	return path
}

func TestReadFile(t *testing.T) {
	t.Parallel()
	path := saved(t)
	for path, want := range map[string]string{
		path:       body(1),
		os.DevNull: "",
		sized(beside(path, "largest"), limit.FileBytes): string(make([]byte, limit.FileBytes)),
	} {
		if got := text(Read(t.Context(), Target{Path: path})); got != want {
			t.Errorf("%s: got %.80q", path, got)
		}
	}
	expectError(t, Target{Path: beside(path, "none")}, fs.ErrNotExist, "")
	expectError(t, Target{Path: beside(path, "none"), Dir: true}, fs.ErrNotExist, "")
	expectError(t, Target{Path: filepath.Join(path, "below")}, fs.ErrNotExist, "")
	expectError(t, Target{Path: filepath.Dir(path)}, ErrRefused, "a folder")
	expectError(t, Target{Path: path, Dir: true}, ErrRefused, "not a folder")
	expectError(t, Target{Path: sized(beside(path, "large"), limit.FileBytes+1)}, ErrRefused, "8 MiB")
}

func TestReadGivesNoHalfFile(t *testing.T) {
	t.Parallel()
	needLinux(t)
	path := saved(t)
	first, rest := halves(2)
	file := get(os.Create(path))
	get(file.WriteString(first))
	expectError(t, Target{Path: path}, errWriting, "being written")
	expectError(t, Target{Path: filepath.Dir(path), Dir: true}, errWriting, "being written")
	result := make(chan Content)
	go func() { result <- Read(t.Context(), Target{Path: path}) }()
	get(file.WriteString(rest))
	must(file.Close())
	if got := text(<-result); got != body(2) {
		t.Errorf("got %q", got)
	}
}

func TestReadWithoutLeaseWaitsForQuiet(t *testing.T) {
	t.Parallel()
	path := saved(t)
	got := read(t.Context(), Target{Path: path}, noLease)
	if age := time.Since(get(os.Stat(path)).ModTime()); text(got) != body(1) || age < quietWait {
		t.Errorf("got %q, %v after it was written", text(got), age)
	}
}

func TestReadFolder(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	target := Target{Path: folder, Dir: true}
	for _, name := range []string{"b", "a", ".hidden", "a~", "#a#", "a.bak", "a.dpkg-old", "sub/c"} {
		put(filepath.Join(folder, name), name)
	}
	must(os.Symlink("sub", filepath.Join(folder, "linked-folder")))
	must(os.Symlink("sub/c", filepath.Join(folder, "c")))
	if got := text(Read(t.Context(), target)); got != "a=a;b=b;c=sub/c;" {
		t.Errorf("got %q", got)
	}
	sized(filepath.Join(folder, "sub/c"), 2*limit.ValueBytes)
	expectError(t, target, ErrRefused, `file "c": a value longer than the limit of 64 KiB`)
	must(os.Remove(filepath.Join(folder, "sub/c")))
	if got := Read(t.Context(), target); text(got) != `error: file "c": a link to nothing` || errors.Is(got.Err, fs.ErrNotExist) {
		t.Errorf("got %q", text(got))
	}
}

func TestReadFolderLimits(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	value := sized(filepath.Join(folder, "value"), limit.ValueBytes)
	for n := 1; n <= limit.Settings; n++ {
		must(os.Link(value, fmt.Sprint(value, n)))
		if n == limit.FileBytes/limit.ValueBytes {
			expectError(t, Target{Path: folder, Dir: true}, ErrRefused, "8 MiB")
		}
	}
	expectError(t, Target{Path: folder, Dir: true}, ErrRefused, "10,000")
}

func TestReadFolderIsOneVersion(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	swap := func(n int) { publish(folder, n, map[string]string{"a": fmt.Sprint(n), "b": fmt.Sprint(n)}, 0) }
	swap(1)
	swapped := false
	got := read(t.Context(), Target{Path: folder, Dir: true}, func(*os.File) (bool, bool) {
		if !swapped { // between the first file and the second
			swapped = true
			swap(2)
		}
		return false, true
	})
	if text(got) != "a=2;b=2;" {
		t.Errorf("got %q", text(got))
	}
}

func BenchmarkRead(b *testing.B) {
	path := saved(b)
	b.Run("Read", func(b *testing.B) {
		for b.Loop() {
			must(Read(b.Context(), Target{Path: path}).Err)
		}
	})
	b.Run("os.ReadFile", func(b *testing.B) {
		for b.Loop() {
			get(os.ReadFile(path))
		}
	})
}
