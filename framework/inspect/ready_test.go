package inspect_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/inspect"
)

// signalling is a runtime that signals each time a subscriber has taken an event.
type signalling struct {
	*framework.Runtime
	taken chan<- struct{}
}

func (s signalling) Subscribe(notify func(config.Event)) func() {
	return s.Runtime.Subscribe(func(event config.Event) {
		notify(event)
		s.taken <- struct{}{}
	})
}

func TestReadyAndThePageFollowAFailure(t *testing.T) {
	var broken atomic.Bool
	stores := framework.NewOne[int]("store", "keeps things")
	remote := stores.Component("remote", 2, func(context.Context, *framework.Host) (int, error) {
		if broken.Load() {
			return 0, errors.New("no route")
		}
		return 1, nil
	}).Retry(time.Hour, time.Hour)
	local := stores.Component("local", 1, func(context.Context, *framework.Host) (int, error) { return 2, nil })
	rt, err := framework.Open(t.Context(), framework.Options{Sources: []config.Source{}, Logger: new(zerolog.Nop())}, remote, local)
	if err != nil {
		t.Fatal(err)
	}
	get := func(handler http.Handler, target string) (int, string) {
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, target, nil))
		return answer.Code, answer.Body.String()
	}
	expect := func(status int, word string) {
		t.Helper()
		if code, body := get(inspect.Ready(rt), "/"); code != status || body != word+"\n" {
			t.Errorf("got %d %q, want %d %s", code, body, status, word)
		}
	}
	recorded := make(chan struct{}, 8)
	handler := inspect.Handler(signalling{rt, recorded})
	expect(http.StatusOK, "healthy")

	broken.Store(true)
	if err := rt.Fail(t.Context(), "store/remote", errors.New("no route")); err != nil {
		t.Fatal(err)
	}
	<-recorded
	expect(http.StatusOK, "degraded")
	if _, page := get(handler, "/"); !strings.Contains(page, "stands in for remote") || !strings.Contains(page, "no route") {
		t.Errorf("the page lacks the failure:\n%s", page)
	}
	if err := rt.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	expect(http.StatusServiceUnavailable, "down")
	if _, reloads := get(handler, "/?json=reloads"); !strings.Contains(reloads, `"change": "failed"`) {
		t.Errorf("the history lacks the failure:\n%s", reloads)
	}
}
