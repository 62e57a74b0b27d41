package checkpoint

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestAFailedSyncCommitsNothing(t *testing.T) {
	f := folder(t.TempDir())
	d, err := f.newDraft(nil, 1)
	if err := errors.Join(err, os.Mkdir(f.path(d.Temporary), privateFolder)); err != nil {
		t.Fatal(err)
	}
	err = f.commit(d, manifest{Ranks: []fileSum{{}}}, func(path string) error {
		if path == string(f) {
			return syscall.EIO
		}
		return nil
	})
	entries, listErr := f.list("")
	if !errors.Is(err, syscall.EIO) || listErr != nil || len(entries) > 0 {
		t.Errorf("got %v, and the folder lists %v (%v)", err, entries, listErr)
	}
}

func TestEveryFlippedBitOfAManifestIsDamage(t *testing.T) {
	path := filepath.Join(t.TempDir(), manifestName)
	for known := 1; known <= version; known++ {
		data := manifestFile(known, []byte(`{"ranks":[{"size":1}]}`))
		for bit := range 8 * len(data) {
			data[bit/8] ^= 1 << (bit % 8)
			if err := os.WriteFile(path, data, privateFile); err != nil {
				t.Fatal(err)
			}
			if _, err := readManifest(path); !isDamage(err) {
				t.Errorf("%q gave %v", data, err)
			}
			data[bit/8] ^= 1 << (bit % 8)
		}
	}
}
