package config_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/mca/mca/config"
)

func warnings(s running) string { return fmt.Sprint(s.Snapshot().Warnings()) }

func TestAMissingOrEmptyFileKeepsItsLastValues(t *testing.T) {
	for _, optional := range []bool{false, true} {
		path := save(t, filepath.Join(t.TempDir(), "a.toml"), "count = 1")
		source := config.File(path)
		if optional {
			source = source.Optional()
		}
		s := open(t, config.Options{Params: params{count}, Sources: sources{source}, Strict: true})
		for _, blank := range []string{"", "\n", "\ufeff\r\n", "\xff\xfe\r\x00\n\x00"} {
			save(t, path, blank)
			must(t, s.Reload(t.Context()))
			equal(t, count.Get(s.Snapshot()), 1)
			says(t, warnings(s), "is empty", "only a comment")
		}
		must(t, os.Remove(path))
		must(t, s.Reload(t.Context()))
		equal(t, count.Get(s.Snapshot()), 1)
		equal(t, s.Snapshot().Files()[0].Found, false)

		save(t, path, "# none")
		must(t, s.Reload(t.Context()))
		equal(t, count.Get(s.Snapshot()), 7)
		equal(t, warnings(s), "[]")
	}
}

func TestAWatchedFileThatIsCutToNothingKeepsItsLastValues(t *testing.T) {
	t.Parallel()
	path := save(t, filepath.Join(t.TempDir(), "a.json"), `{"count": 1}`)
	s := open(t, config.Options{Params: params{count}, Sources: sources{config.File(path).Parser(jsonParser)}, Watch: true})
	must(t, os.Truncate(path, 0))
	s.log.await(t, "last values stay")
	save(t, path, "{}")
	equal(t, s.next(t), `applied: count "1" -> "7"`)
}

func TestAFolderKeepsTheLastValuesOfItsFiles(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "mounted")
	put := func(name, text string) string { return save(t, filepath.Join(folder, name), text) }
	put("count", "1")
	put("label", "a")
	put("ring_depth", "2")
	s := open(t, config.Options{Params: params{count, label, depth, port}, Sources: sources{config.Dir(folder)}})
	reload := func(want string, warning ...string) {
		t.Helper()
		must(t, s.Reload(t.Context()))
		equal(t, fmt.Sprint(s.Snapshot()), want)
		says(t, warnings(s), warning...)
	}
	must(t, os.Remove(filepath.Join(folder, "count")))
	put("label", "")
	put("port", "")
	must(t, os.Rename(put("ring_depth", "3"), filepath.Join(folder, "queue-ring-depth")))
	const kept = `{count="1" label="a" port="80" queue_ring_depth="3"}`
	for range 2 {
		reload(kept, "count: warning: is gone", "label: warning: is empty", "port: warning: is empty")
	}
	must(t, os.RemoveAll(folder))
	reload(kept, "last values stay")
	must(t, os.Mkdir(folder, 0o700))
	reload(kept, "is empty")
	put("label", "\n")
	reload(`{count="1" label="" port="80" queue_ring_depth="3"}`)
}

func TestAPublishedVersionOfAFolderCanDropAFile(t *testing.T) {
	folder := t.TempDir()
	save(t, filepath.Join(folder, "..v1", "count"), "1")
	save(t, filepath.Join(folder, "..v1", "port"), "1")
	save(t, filepath.Join(folder, "..v2", "port"), "2")
	link := filepath.Join(folder, "..data")
	if err := os.Symlink("..v1", link); err != nil {
		t.Skip(err)
	}
	s := open(t, config.Options{Params: params{count, port}, Sources: sources{config.Dir(folder)}})
	must(t, errors.Join(os.Remove(link), os.Symlink("..v2", link), s.Reload(t.Context())))
	equal(t, s.next(t), `applied: count "1" -> "7", port "1" -> "2"`)
}

func TestAProviderThatAnswersNothingKeepsItsLastValues(t *testing.T) {
	far := &remote{tree: table{"count": 1}}
	s := open(t, config.Options{Params: params{count, port}, Sources: sources{config.Provider("far", far).Optional()}})
	for _, err := range []error{nil, errors.New("no route")} {
		far.become(table{}, err)
		must(t, s.Reload(t.Context()))
		equal(t, count.Get(s.Snapshot()), 1)
		says(t, warnings(s), "last values stay")
	}
	far.become(table{"port": 1}, nil)
	must(t, s.Reload(t.Context()))
	equal(t, count.Get(s.Snapshot()), 7)
}

func TestAProvidersDocumentWithoutSettingsResets(t *testing.T) {
	far := &remote{tree: table{"count": 1}}
	s := open(t, config.Options{Params: params{count}, Sources: sources{config.Provider("far", far).Parser(jsonParser)}})
	far.become(table{}, nil)
	must(t, s.Reload(t.Context()))
	equal(t, count.Get(s.Snapshot()), 7)
}

func TestReloadFailsIfARequiredProviderDoes(t *testing.T) {
	far := &remote{tree: table{"count": 1}}
	s := open(t, config.Options{Params: params{count}, Sources: sources{config.Provider("far", far)}})
	far.become(nil, errors.New("no route"))
	says(t, fmt.Sprint(s.Reload(t.Context())), "far: error: cannot be read")
	equal(t, count.Get(s.Snapshot()), 1)
}
