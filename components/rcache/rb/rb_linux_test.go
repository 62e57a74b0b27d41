package rb

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/mca/mca/components/rcache"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/frameworktest"
)

func openRuntime(t *testing.T, source config.Source) *framework.Runtime {
	t.Helper()
	options := framework.Options{Sources: []config.Source{source}, Watch: true, Logger: silent}
	rt, err := framework.Open(t.Context(), options, Component)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := rt.Close(context.Background()); err != nil {
			t.Error(err)
		}
		wantLocked(t, 0)
	})
	return rt
}

func TestEditingTheFileTrimsALiveCache(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mca-params.toml")
	save := func(line string) {
		err := os.WriteFile(path+".new", []byte("[rcache.rb]\n"+line+"\n"), 0o600)
		if err := errors.Join(err, os.Rename(path+".new", path)); err != nil {
			t.Fatal(err)
		}
	}
	save("")
	rt := openRuntime(t, config.File(path))
	reloaded := make(chan struct{}, 16)
	defer rt.Subscribe(func(config.Event) { reloaded <- struct{}{} })()

	memory := alignedPages(8)
	for _, edit := range []struct {
		line string
		kept int
	}{
		{"mru_len = 5", 5},
		{"mru_size = \"" + config.Size(3*page).String() + "\"", 2},
		{"mru_size = \"8B\"", 0},
	} {
		err := rcache.Framework.Use(rt, func(c rcache.Cache) error {
			for i := range 8 {
				register(t, c, pages(memory, i, i+1)).Release()
			}
			save(edit.line)
			select {
			case <-reloaded:
			case <-time.After(time.Minute):
				t.Fatal("the edit was not noticed")
			}
			wantLocked(t, edit.kept)
			wantFound(t, c, pages(memory, 7-edit.kept, 8), edit.kept) // the newest stay
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestAUsedCacheConforms(t *testing.T) {
	frameworktest.Conform(t, nil, func(rt *framework.Runtime) error {
		return rcache.Framework.Use(rt, func(c rcache.Cache) error {
			register(t, c, alignedPages(2)).Release()
			wantLocked(t, 2)
			frameworktest.Set(t, rt, "rcache_rb_mru_len", "0")
			wantLocked(t, 0)
			return nil
		})
	}, Component)
}

func TestCheckpointFilterLeavesNoCache(t *testing.T) {
	rt := frameworktest.Open(t, framework.Options{}, map[string]string{"mca_base_component_distill_checkpoint_ready": "1"}, Component)
	if err := rcache.Framework.Use(rt, func(rcache.Cache) error { return nil }); err == nil {
		t.Error("rb passed the filter")
	}
}
