package main

import (
	"fmt"
	"testing"

	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/frameworktest"
)

func putOne(s Store) error { return s.Put("key", []byte("value")) }

func TestStoresConform(t *testing.T) {
	use := func(rt *framework.Runtime) error { return stores.Use(rt, putOne) }
	frameworktest.Conform(t, nil, use, memory)
	frameworktest.Conform(t, map[string]string{"store_disk_folder": t.TempDir()}, use, disk)
}

func TestEntriesFollowEachSwap(t *testing.T) {
	t.Parallel()
	settings := map[string]string{"token": testToken, "store_disk_folder": t.TempDir()}
	rt := frameworktest.Open(t, options(), settings, memory, disk)
	must(t, stores.Use(rt, putOne))
	for _, change := range [][2]string{{"store", "disk"}, {"store_disk_folder", t.TempDir()}, {"store", "memory"}} {
		frameworktest.Set(t, rt, change[0], change[1])
		must(t, stores.Use(rt, func(s Store) error {
			if value, err := s.Get("key"); string(value) != "value" {
				return fmt.Errorf("after %v the store gives %q: %w", change, value, err)
			}
			return nil
		}))
	}
}
