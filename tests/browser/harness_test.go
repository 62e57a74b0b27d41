// Package browser_test drives the inspection page in headless Chromium.
package browser_test

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/rs/zerolog"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/inspect"
	"github.com/mca/mca/tests/need"
)

var screenshots = flag.String("screenshots", "", "absolute path of a folder to save pictures of the page in")

// The tests share one browser, since starting it takes longer than any of them.
var (
	sharedBrowser context.Context
	stopBrowser   = func() {}
)

func TestMain(m *testing.M) {
	m.Run()
	stopBrowser()
}

func browser(t *testing.T) context.Context {
	if sharedBrowser != nil {
		return sharedBrowser
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(need.Program(t, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(allocator)
	if err := chromedp.Do(ctx); err != nil {
		closeTab()
		stop()
		t.Fatal(err)
	}
	sharedBrowser, stopBrowser = ctx, stop
	return ctx
}

// A program says what runtime a tab shows.
type program struct {
	file, settings string
	params         []config.Descriptor
	variables      []string
	components     []*framework.Component
	dark           bool
}

// A tab shows the page of a runtime.
type tab struct {
	*testing.T
	ctx  context.Context
	rt   *framework.Runtime
	file string
	// down makes the server answer as a proxy does for a program that has gone.
	down *atomic.Bool
}

func open(t *testing.T, p program) tab {
	t.Chdir(t.TempDir())
	b := tab{T: t, file: p.file, down: new(atomic.Bool)}
	b.write(p.settings)
	rt, err := framework.Open(t.Context(), framework.Options{
		Params:  p.params,
		Sources: []config.Source{config.File(b.file), config.Env("APP_", p.variables)},
		Logger:  new(zerolog.Nop()),
	}, p.components...)
	b.check(err)
	b.rt = rt
	t.Cleanup(func() { b.check(rt.Close(context.Background())) })

	mux := http.NewServeMux()
	mux.Handle("/deep/path", inspect.Handler(rt))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/deep/path" {
			t.Errorf("the page asked for %s", r.URL)
		}
		if b.down.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)

	ctx, stop := chromedp.NewContext(browser(t))
	t.Cleanup(stop)
	b.ctx, stop = context.WithTimeout(ctx, 2*time.Minute)
	t.Cleanup(stop)
	if p.dark {
		scheme := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: scheme})
		b.check(err)
	}
	b.check(chromedp.Do(b.ctx, chromedp.EmulateViewport(1150, 900), chromedp.Navigate(server.URL+"/deep/path")))
	return b
}

func (b tab) check(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b tab) write(text string) { b.check(os.WriteFile(b.file, []byte(text), 0o600)) }

// save writes the file and reloads it, which may be rejected.
func (b tab) save(text string) {
	b.write(text)
	_ = b.rt.Reload(b.Context())
}

// saveAndRefresh spares the test the page's wait of a second.
func (b tab) saveAndRefresh(text string) {
	b.save(text)
	b.want(`refresh()`)
}

// want evaluates JavaScript, which must give true.
func (b tab) want(script string) {
	b.Helper()
	holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](script, chromedp.EvalAwaitPromise))
	if err != nil || !holds {
		b.Fatalf("not true (%v): %s", err, script)
	}
}

// await returns once the page has changed so that a condition, in JavaScript, holds.
func (b tab) await(condition string) {
	b.Helper()
	const script = `new Promise((resolve) => {
		const text = (id) => document.getElementById(id).innerText;
		const row = (key) => document.querySelector("[data-key='" + key + "']")?.innerText.replace(/\s+/g, " ") ?? "";
		const look = () => (%s) && resolve("");
		new MutationObserver(look).observe(document, {subtree: true, childList: true, attributes: true, characterData: true});
		setTimeout(() => resolve(document.body.innerText), 30000);
		look();
	})`
	shown, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](fmt.Sprintf(script, condition), chromedp.EvalAwaitPromise))
	if b.check(err); shown != "" {
		b.Fatalf("never true: %s\n%s", condition, shown)
	}
}

func (b tab) photograph(name string) {
	if *screenshots != "" {
		picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		b.check(err)
		b.check(os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o600))
	}
}
