package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/mca/mca/framework/frameworktest"
)

func TestThePageNeedsNoFinalSlash(t *testing.T) {
	inNewFolder(t)
	s := start(t)
	for _, path := range []string{"/debug/mca/", "/debug/mca"} {
		answer := httptest.NewRecorder()
		newHandler(s.rt).ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
		if !strings.Contains(answer.Body.String(), "store/memory") {
			t.Errorf("%s gives %d: %.100s", path, answer.Code, answer.Body)
		}
	}
}

func TestSwapsUnderLoadLoseNothing(t *testing.T) {
	const clients, keysEach, swaps = 6, 5, 6
	inNewFolder(t)
	s := start(t)

	// Each client owns its keys, and so knows what every read must give.
	load, stopLoad := context.WithCancel(t.Context())
	progress := make(chan struct{})
	var running sync.WaitGroup
	for client := range clients {
		running.Go(func() {
			stored := map[string]string{}
			check := func(path string) {
				if value, ok := stored[path]; ok {
					s.want(200, "GET", path, value)
				} else {
					s.want(404, "GET", path, "")
				}
			}
			pathOf := func(n int) string { return fmt.Sprintf("/acme/%d-%d", client, n%keysEach) }
			for n := 0; load.Err() == nil; n++ {
				path := pathOf(n)
				check(path)
				if n%3 == 2 {
					s.want(204, "DELETE", path, "")
					delete(stored, path)
				} else {
					stored[path] = fmt.Sprint(n)
					s.want(204, "PUT", path, stored[path])
				}
				select {
				case progress <- struct{}{}:
				default:
				}
			}
			for n := range keysEach {
				check(pathOf(n))
			}
		})
	}
	defer running.Wait()
	defer stopLoad()

	serveSome := func() {
		for range 2 * clients * keysEach {
			<-progress
		}
	}
	from, to := "memory", "disk"
	for range swaps {
		serveSome()
		s.swap(from, to)
		from, to = to, from
	}
	serveSome()
}

func TestDeletedKeysStayDeleted(t *testing.T) {
	inNewFolder(t)
	s := start(t)
	s.want(204, "PUT", "/acme/kept", "1")
	s.want(204, "PUT", "/acme/gone", "2")
	s.swap("memory", "disk")
	s.swap("disk", "memory")
	s.want(204, "DELETE", "/acme/gone", "")
	s.swap("memory", "disk")
	s.want(404, "GET", "/acme/gone", "")

	for _, move := range [][2]string{{`"data"`, `"./data"`}, {`"./data"`, `"moved"`}} {
		must(t, s.edit(move[0], move[1]))
		s.want(200, "GET", "/acme/kept", "1")
	}
	s.stop()
	s = start(t)
	s.want(200, "GET", "/acme/kept", "1")
	s.want(404, "GET", "/acme/gone", "")
}

func TestSwapSparesTheEntriesOfAnotherRun(t *testing.T) {
	inNewFolder(t)
	s := start(t)
	s.swap("memory", "disk")
	s.want(204, "PUT", "/acme/old", "1")
	s.stop()

	rewrite(t, `["disk"]`, `["memory"]`)
	s = start(t)
	s.want(204, "PUT", "/acme/new", "2")
	if err := s.edit(`["memory"]`, `["disk"]`); err == nil || !strings.Contains(err.Error(), "another run") {
		t.Fatalf("the swap gave %v", err)
	}
	s.want(200, "GET", "/acme/new", "2")
	s.stop()

	start(t).want(200, "GET", "/acme/old", "1")
}

func TestEveryKeyStaysInTheFolder(t *testing.T) {
	inNewFolder(t)
	s := start(t)
	s.swap("memory", "disk")
	keys := []string{"../../out", `..\..\out`, "/out", "NUL", "nul", "a\x00b", strings.Repeat("k", maxKey-len("acme/"))}
	for _, key := range keys {
		s.want(204, "PUT", "/acme/"+url.PathEscape(key), key)
	}
	s.want(414, "PUT", "/acme/"+strings.Repeat("k", maxKey), "")
	entries, _ := filepath.Glob("data/*" + entrySuffix)
	if beside, _ := os.ReadDir("."); len(entries) != len(keys) || len(beside) != 2 {
		t.Errorf("the folder holds %v, and its parent %v", entries, beside)
	}
	s.swap("disk", "memory")
	for _, key := range keys {
		s.want(200, "GET", "/acme/"+url.PathEscape(key), key)
	}
}

func TestTokenAndTenantsAdmitRequests(t *testing.T) {
	inNewFolder(t)
	s := start(t)
	large := strings.Repeat("x", 1025)
	s.wantAs("wrong", 401, "PUT", "/acme/a", "1")
	s.want(404, "PUT", "/nobody/a", "1")
	s.want(204, "PUT", "/acme/a", large[1:])
	s.want(413, "PUT", "/acme/a", large)
	s.want(404, "GET", "/globex/a", "")
	s.want(204, "PUT", "/globex/a", large)

	must(t, s.edit(`"1KiB"`, `"2KiB"`))
	s.want(204, "PUT", "/acme/a", large)
	must(t, s.edit("read_only = false", "read_only = true"))
	s.want(403, "PUT", "/globex/a", "1")
	s.want(403, "DELETE", "/globex/a", "")
	s.want(200, "GET", "/globex/a", large)

	if err := s.edit(`"2KiB"`, "0"); err == nil {
		t.Error("a quota of 0 was accepted")
	}
	s.want(204, "PUT", "/acme/a", large)
}

func TestSecondCopyCannotTakeTheFolder(t *testing.T) {
	inNewFolder(t)
	first := start(t)
	first.swap("memory", "disk")
	// While memory serves, the folder is empty, but the first copy may return to it.
	first.swap("disk", "memory")

	second := frameworktest.Open(t, options(), map[string]string{"token": testToken}, memory, disk)
	if err := second.Set(t.Context(), "store", "disk"); err == nil || !strings.Contains(err.Error(), "another copy") {
		t.Fatalf("the second copy's swap gave %v", err)
	}
	first.stop()
	frameworktest.Set(t, second, "store", "disk")
}
