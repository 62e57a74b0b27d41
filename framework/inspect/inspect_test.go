package inspect_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/inspect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	greeting = config.New("greeting", "hello", "what to say")
	password = config.New("password", "", "what not to say").Secret()
	port     = config.New("port", 80, "where to say it").Fixed()

	disks  = framework.NewOne[string]("disk", "")
	caches = framework.NewOne[string]("cache", "")
	local  = disks.Component("local", 1, func(context.Context, *framework.Host) (string, error) { return "", nil })
	picky  = caches.Component("picky", 2, func(_ context.Context, h *framework.Host) (string, error) {
		return "", fmt.Errorf("%w with <b>%s</b>", framework.ErrUnavailable, password.Get(h.Snapshot()))
	}).Params(password)
	lru = caches.Component("lru", 1, func(context.Context, *framework.Host) (string, error) { return "", nil }).Needs(disks)
)

type program struct {
	*testing.T
	*framework.Runtime
	file    string
	handler http.Handler
}

func start(t *testing.T, text string) program {
	p := program{T: t, file: filepath.Join(t.TempDir(), "settings.toml")}
	p.save(text)
	opts := framework.Options{Params: []config.Descriptor{greeting, port}, Sources: []config.Source{config.File(p.file)}, Logger: new(zerolog.Nop())}
	var err error
	if p.Runtime, err = framework.Open(t.Context(), opts, local, picky, lru); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.Close(context.Background()) })
	p.handler = inspect.Handler(p.Runtime)
	return p
}

func (p program) save(text string) {
	if err := os.WriteFile(p.file, []byte(text), 0o600); err != nil {
		p.Fatal(err)
	}
}

func (p program) get(target string, header ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodGet, target, nil)
	if header != nil {
		request.Header.Set(header[0], header[1])
	}
	answer := httptest.NewRecorder()
	p.handler.ServeHTTP(answer, request)
	return answer
}

// await asks until the answer holds want: the history is written by a subscriber, a moment after a reload.
func (p program) await(target, want string) string {
	for deadline := time.Now().Add(time.Minute); ; runtime.Gosched() {
		if body := p.get(target).Body.String(); strings.Contains(body, want) {
			return body
		} else if time.Now().After(deadline) {
			p.Fatalf("%s never held %q:\n%s", target, want, body)
		}
	}
}

func TestRoutes(t *testing.T) {
	p := start(t, "greeting = 'hi'")
	for target, want := range map[string]struct {
		status int
		text   string
	}{
		"/":                                {200, "cache needs disk."},
		"/any/path/at/all?other=1":         {200, "<code>cache/lru</code>"},
		"/x?json=params":                   {200, `"name": "cache_lru_priority"`},
		"/x?json=explain&name=GREETING":    {200, `"value": "hi"`},
		"/x?json=explain&name=greting":     {404, "did you mean greeting?"},
		"/x?json=components":               {200, `"state": "declined"`},
		"/x?json=reloads":                  {200, `"events": []`},
		"/x?json=%3Cscript%3E&name=secret": {404, "want params, explain, components or reloads"},
	} {
		if got := p.get(target); got.Code != want.status || !strings.Contains(got.Body.String(), want.text) {
			t.Errorf("%s gave %d without %q:\n%s", target, got.Code, want.text, got.Body)
		}
	}
	answer := httptest.NewRecorder()
	p.handler.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/", nil))
	if answer.Code != http.StatusMethodNotAllowed {
		t.Errorf("a POST gave %d", answer.Code)
	}
}

func TestAnUnchangedPageIsNotSentAgain(t *testing.T) {
	p := start(t, "")
	tag := p.get("/").Header().Get("Etag")
	if code := p.get("/", "If-None-Match", tag).Code; code != http.StatusNotModified {
		t.Errorf("unchanged: %d", code)
	}
	if err := p.Set(t.Context(), "port", "81"); err != nil {
		t.Fatal(err)
	}
	if got := p.get("/", "If-None-Match", tag); !strings.Contains(got.Body.String(), "Pending restart") {
		t.Errorf("changed: %d\n%s", got.Code, got.Body)
	}
}

func TestARejectionStandsUntilTheFileIsMended(t *testing.T) {
	const banner = "The settings as saved are rejected"
	p := start(t, "")
	p.save("port = 'eighty'")
	if p.Reload(t.Context()) == nil || p.Set(t.Context(), "greeting", "hi") != nil {
		t.Fatal("the file should be rejected, and the value set")
	}
	if page := p.await("/", "badge applied"); !strings.Contains(page, banner) || !strings.Contains(page, "settings.toml:1") {
		t.Errorf("no banner:\n%s", page)
	}
	if p.save(""); p.Reload(t.Context()) != nil || strings.Contains(p.get("/").Body.String(), banner) {
		t.Error("the banner stays")
	}
}

func TestUndoingABadSaveClearsTheBanner(t *testing.T) {
	const banner = "notice error"
	p := start(t, "")
	p.save("port = 'eighty'")
	_ = p.Reload(t.Context())
	p.await("/", "badge rejected")
	if p.save(""); p.Reload(t.Context()) != nil || strings.Contains(p.get("/").Body.String(), banner) {
		t.Error("the banner stays")
	}
	_ = p.Set(t.Context(), "port", "ninety")
	p.await("/", "The latest change was rejected")
}

func TestATypeThatEmbedsARuntimeShowsItsComponents(t *testing.T) {
	p := start(t, "")
	p.handler = inspect.Handler(struct{ *framework.Runtime }{p.Runtime})
	if page := p.get("/").Body.String(); !strings.Contains(page, "<code>cache/lru</code>") {
		t.Errorf("no components:\n%s", page)
	}
}

func TestSecretsAndMarkup(t *testing.T) {
	p := start(t, "password = 'hunter2'\ngreeting = \"<img src=x>\\u202e\"")
	p.save("password = 'hunter3'\ngreeting = '</code><script>'")
	if err := p.Reload(t.Context()); err != nil {
		t.Fatal(err)
	}
	p.save("password = hunter4\n'<i>' = 1")
	_ = p.Reload(t.Context())
	p.await("/?json=reloads", `"event": "rejected"`)
	for _, target := range []string{"/", "/?json=params", "/?json=explain&name=password", "/?json=components", "/?json=reloads"} {
		body := p.get(target).Body.String()
		for _, leak := range []string{"hunter", "<img", "</code><script>", "<b>***"} {
			if strings.Contains(body, leak) {
				t.Errorf("%s holds %q", target, leak)
			}
		}
	}
	if strings.Contains(p.get("/").Body.String(), "\u202e") {
		t.Error("a character that reverses the text reached the page")
	}
}

func TestHistoryIsBounded(t *testing.T) {
	p := start(t, "")
	for i := range 80 {
		if err := p.Set(t.Context(), "greeting", fmt.Sprint(i, strings.Repeat("x", 5000))); err != nil {
			t.Fatal(err)
		}
	}
	var got struct {
		Applied int
		Events  []struct{ Changes []config.Change }
	}
	if err := json.Unmarshal([]byte(p.await("/?json=reloads", `"new": "79x`)), &got); err != nil {
		t.Fatal(err)
	}
	if newest := got.Events[0].Changes[0].New; got.Applied != 80 || len(got.Events) != 50 || len(newest) != 1003 || newest[:2] != "79" {
		t.Errorf("%d applied, %d remembered, the newest %d long", got.Applied, len(got.Events), len(newest))
	}
}

func ExampleHandler() {
	store, err := config.Open(context.Background(), config.Options{
		Params:  []config.Descriptor{greeting},
		Sources: []config.Source{config.Values(map[string]string{"greeting": "hi"})},
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer store.Close()

	mux := http.NewServeMux()
	mux.Handle("/debug/mca/", inspect.Handler(store))

	answer := httptest.NewRecorder()
	mux.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/debug/mca/?json=explain&name=greeting", nil))
	var setting config.Setting
	err = json.NewDecoder(answer.Body).Decode(&setting)
	fmt.Println(setting.Value, setting.Source.Kind, err)
	// Output: hi set <nil>
}
