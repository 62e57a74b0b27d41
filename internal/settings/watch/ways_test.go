package watch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

type action func(path string, n int)

// way is one way of saving. Its pauses are part of it.
type way struct {
	name        string
	setup, save action // the default setup writes the file
	// bridged is the wait on which the way relies. A machine that stalls the save for longer voids the round.
	bridged time.Duration
	linux   bool
}

func inPieces(flags int, pause time.Duration, emptyFirst bool) action {
	return func(path string, n int) {
		first, rest := halves(n)
		if emptyFirst {
			first, rest = "", body(n)
		}
		file := get(os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flags, 0o644))
		get(file.WriteString(first))
		time.Sleep(pause)
		get(file.WriteString(rest))
		must(file.Close())
	}
}

func twoOpens(path string, n int) {
	first, rest := halves(n)
	put(path, first)
	time.Sleep(30 * time.Millisecond)
	file := get(os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0))
	get(file.WriteString(rest))
	must(file.Close())
}

func removeThen(pause time.Duration, save action) action {
	return func(path string, n int) {
		must(os.Remove(path))
		time.Sleep(pause)
		save(path, n)
	}
}

func absent(string, int) {}

// elsewhere applies an action to a file in another folder.
func elsewhere(save action) action {
	return func(path string, n int) { save(beside(path, "..", "..", "elsewhere", "real"), n) }
}

func linked(path string, n int) {
	elsewhere(write)(path, n)
	must(os.MkdirAll(filepath.Dir(path), 0o755))
	must(os.Symlink("../../elsewhere/real", beside(path, "middle")))
	must(os.Symlink(beside(path, "middle"), path))
}

func hardLinked(path string, n int) {
	write(path, n)
	elsewhere(func(other string, _ int) {
		must(os.MkdirAll(filepath.Dir(other), 0o755))
		must(os.Link(path, other))
	})(path, n)
}

func swapFolder(levels int) action {
	return func(path string, n int) {
		folder := path
		for range levels {
			folder = filepath.Dir(folder)
		}
		write(folder+".new"+strings.TrimPrefix(path, folder), n)
		must(os.Rename(folder, folder+".old"))
		must(os.Rename(folder+".new", folder))
		must(os.RemoveAll(folder + ".old"))
	}
}

func release(path string, n int) {
	version := fmt.Sprint("release", n)
	write(beside(path, "..", version, filepath.Base(path)), n)
	relink(version, filepath.Dir(path))
}

// publish updates a folder in the order that the kubelet does.
func publish(folder string, n int, files map[string]string, pause time.Duration) {
	version, data := fmt.Sprint("..v", n), filepath.Join(folder, dataLink)
	for name, value := range files {
		put(filepath.Join(folder, version, name), value)
	}
	old, _ := os.Readlink(data)
	relink(version, data)
	time.Sleep(pause)
	for name := range files {
		if err := os.Symlink(filepath.Join(dataLink, name), filepath.Join(folder, name)); !errors.Is(err, os.ErrExist) {
			must(err)
		}
	}
	if old == "" {
		return
	}
	for _, entry := range get(os.ReadDir(filepath.Join(folder, old))) {
		if _, kept := files[entry.Name()]; !kept {
			must(os.Remove(filepath.Join(folder, entry.Name())))
		}
	}
	must(os.RemoveAll(filepath.Join(folder, old)))
}

func configMap(path string, n int) {
	publish(filepath.Dir(path), n, map[string]string{filepath.Base(path): body(n)}, 0)
}

var heldOpen = inPieces(os.O_TRUNC, 400*time.Millisecond, false)

var ways = []way{
	{name: "in place", save: write},
	{name: "rename", save: replace},
	{name: "truncate, pause, write", save: inPieces(os.O_TRUNC, 300*time.Millisecond, true), bridged: emptiedWait},
	{name: "held open", save: heldOpen, linux: true},
	{name: "held open past every quiet period", save: inPieces(os.O_TRUNC, 1200*time.Millisecond, false), linux: true},
	{name: "overwritten without truncating", save: inPieces(0, 300*time.Millisecond, false), linux: true},
	{name: "two opens", save: twoOpens, bridged: quietWait},
	{name: "remove, two opens", save: removeThen(0, twoOpens), bridged: quietWait},
	{name: "remove, held open", save: removeThen(0, heldOpen), linux: true},
	{name: "remove, pause, create", save: removeThen(400*time.Millisecond, write), bridged: emptiedWait},
	{name: "remove, rename", save: removeThen(0, replace)},
	{name: "emptied, closed, written", bridged: emptiedWait, save: func(path string, n int) {
		put(path, "")
		time.Sleep(300 * time.Millisecond)
		write(path, n)
	}},
	{name: "backup by rename", save: func(path string, n int) {
		must(os.Rename(path, path+"~"))
		write(path, n)
		must(os.Remove(path + "~"))
	}},
	{name: "remove, hard link", save: removeThen(0, func(path string, n int) {
		write(path+".tmp", n)
		must(os.Link(path+".tmp", path))
		must(os.Remove(path + ".tmp"))
	})},
	{name: "same size and time", linux: true, save: func(path string, n int) {
		old := get(os.Stat(path)).ModTime()
		write(path, n)
		must(os.Chtimes(path, old, old))
	}},
	{name: "rename, then in pieces", linux: true, save: func(path string, n int) {
		replace(path, n-1)
		heldOpen(path, n)
	}},
	{name: "no folder at the start", setup: absent, save: write},
	{name: "no folder at the start, held open", setup: absent, linux: true, bridged: unobservedWait, save: func(path string, n int) {
		must(os.MkdirAll(filepath.Dir(path), 0o755))
		heldOpen(path, n)
	}},
	{name: "file in the folder's place", setup: func(path string, _ int) { put(filepath.Dir(path), "") }, save: func(path string, n int) {
		must(os.RemoveAll(filepath.Dir(path)))
		write(path, n)
	}},
	{name: "parent swapped", save: swapFolder(1)},
	{name: "grandparent swapped", save: swapFolder(2)},
	{name: "tree removed and made again", save: func(path string, n int) {
		must(os.RemoveAll(beside(path, "..")))
		write(path, n)
	}},
	{name: "config map", setup: configMap, save: configMap},
	{name: "linked folder swapped", setup: release, save: release},
	{name: "end of a chain written", setup: linked, save: elsewhere(write)},
	{name: "end of a chain held open", setup: linked, save: elsewhere(heldOpen), linux: true},
	{name: "end of a chain replaced", setup: linked, save: elsewhere(replace)},
	{name: "middle of a chain moved", setup: linked, save: func(path string, n int) {
		write(beside(path, fmt.Sprint(n)), n)
		relink(fmt.Sprint(n), beside(path, "middle"))
	}},
	{name: "link replaced by a file", setup: linked, save: replace},
	{name: "file replaced by a link", save: removeThen(0, func(path string, n int) {
		write(beside(path, fmt.Sprint(n)), n)
		must(os.Symlink(fmt.Sprint(n), path))
	})},
	{name: "dangling link filled", save: elsewhere(write), setup: func(path string, n int) {
		linked(path, n)
		must(os.RemoveAll(beside(path, "..", "..", "elsewhere")))
	}},
	{name: "loop of links undone", save: replace, setup: func(path string, _ int) {
		must(os.MkdirAll(filepath.Dir(path), 0o755))
		must(os.Symlink(path, path))
	}},
	{name: "through a hard link", setup: hardLinked, save: elsewhere(heldOpen), linux: true},
	{name: "rapid", bridged: emptiedWait, save: func(path string, n int) {
		for range 200 {
			write(path, n-1)
		}
		write(path, n)
	}},
}

func (w way) run(t *testing.T, on system) {
	path := filepath.Join(t.TempDir(), "etc", "app", "params.toml")
	if w.setup == nil {
		w.setup = write
	}
	w.setup(path, 1)
	r := start(t, on, Target{Path: path})
	for n := 2; n <= 3; n++ {
		// The save runs beside the test, so that a delivery of half of it is taken at once.
		took := make(chan time.Duration)
		go func() {
			began := time.Now()
			w.save(path, n)
			took <- time.Since(began)
		}()
		others := r.until(body(n), body(n-1))
		if stalled := <-took >= w.bridged && w.bridged > 0; len(others) > 0 && !stalled {
			t.Fatalf("got %q before version %d", others, n)
		}
	}
}

func TestWaysOfSaving(t *testing.T) {
	t.Parallel()
	for name, on := range map[string]system{"owner": asOwner, "non-owner": asNonOwner, "no events": withoutEvents} {
		for _, w := range ways {
			t.Run(name+"/"+w.name, func(t *testing.T) {
				t.Parallel()
				if w.linux {
					needLinux(t)
				}
				w.run(t, on)
			})
		}
	}
}
