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

	"github.com/chromedp/chromedp"
	"github.com/rs/zerolog"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/inspect"
	"github.com/mca/mca/tests/need"
)

var screenshots = flag.String("screenshots", "", "folder to save pictures of the page in")

// A tab shows the page of a runtime with all the built-in components.
type tab struct {
	*testing.T
	ctx  context.Context
	file string
	// down makes the server answer as a proxy does for a program that has gone.
	down *atomic.Bool
}

func open(t *testing.T, dark bool, settings string) tab {
	chromium := need.Program(t, "chromium")
	b := tab{T: t, file: filepath.Join(t.TempDir(), `<img src=x onerror=alert(1)>.toml`), down: new(atomic.Bool)}
	b.save(settings)
	motto, token := config.New("motto", "", "free text"), config.New("token", "", "a secret").Secret()
	rt, err := framework.Open(t.Context(), framework.Options{
		Params:  []config.Descriptor{motto, token},
		Sources: []config.Source{config.File(b.file), config.Env("OMPI_MCA_", []string{"OMPI_MCA_rcache_rb_mru_len=32"})},
		Watch:   true, Logger: new(zerolog.Nop()),
	}, job.Components()...)
	b.check(err)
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

	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(chromium), chromedp.DisableGPU,
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	if dark {
		options = append(options, chromedp.Flag("blink-settings", "preferredColorScheme=0"))
	}
	ctx, stop := context.WithTimeout(context.Background(), 2*time.Minute)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	b.ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	b.check(chromedp.Do(b.ctx, chromedp.EmulateViewport(1150, 900), chromedp.Navigate(server.URL+"/deep/path")))
	return b
}

func (b tab) check(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b tab) save(text string) {
	b.check(os.WriteFile(b.file+".new", []byte(text), 0o600))
	b.check(os.Rename(b.file+".new", b.file))
}

// await returns once the page has changed so that a condition, in JavaScript, holds.
func (b tab) await(condition string) {
	b.Helper()
	const script = `new Promise((resolve) => {
		const text = (id) => document.getElementById(id).innerText;
		const look = () => (%s) && resolve("");
		new MutationObserver(look).observe(document, {subtree: true, childList: true, attributes: true});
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

const first = "motto = '<script>alert(2)</script>'\ntoken = 'hunter2'\nrcache.rb.mru_len = 8\n"

func TestThePageFollowsReloads(t *testing.T) {
	b := open(t, false, first)
	b.await(`text("components").includes("pml/ob1") && document.querySelectorAll("svg .arrow").length >= 3`)
	b.check(chromedp.Do(b.ctx, chromedp.Click(chromedp.ID("changed"))))
	b.await(`text("shown").startsWith("3 of") && text("parameters").includes("<script>alert(2)</script>")`)
	b.check(chromedp.Do(b.ctx, chromedp.SendKeys(chromedp.ID("search"), "MRU")))
	b.await(`text("shown").startsWith("1 of") && text("parameters").includes("outranks 8 from")`)

	b.save(first + "rcache.rb.mru_size = '4MiB'\nmemheap = 'buddy'\nbtl = '^sm'\n")
	b.await(`text("shown").startsWith("2 of") && text("parameters").includes("4MiB")`)
	b.await(`text("notices").includes("memheap is empty and will be buddy") && text("components").includes("it stays open")`)

	b.save(first + "rcache.rb.mru_size = '<b>big</b>'\n")
	b.await(`text("rejection").includes('"<b>big</b>" is not valid') && document.title.startsWith("Rejected")`)
	b.await(`text("rejection").includes("<img src=x") && text("counts").includes("1 applied, 1 rejected")`)
	b.await(`!document.querySelector("img, main script") && !document.documentElement.outerHTML.includes("hunter2")`)
	b.check(chromedp.Do(b.ctx, chromedp.EmulateViewport(1150, 1500)))
	b.photograph("light")

	b.save(first)
	b.await(`text("rejection") === "" && text("notices") === ""`)
	b.down.Store(true)
	b.await(`!document.getElementById("offline").hidden`)
	b.down.Store(false)
	b.await(`document.getElementById("offline").hidden`)
}

func TestDarkAndNarrow(t *testing.T) {
	b := open(t, true, first+fmt.Sprintf("btl_tcp_if_include = '%0300d'\n", 1))
	b.await(`getComputedStyle(document.body).backgroundColor === "rgb(17, 21, 27)"`)
	b.photograph("dark")
	b.save(first + "btl = 'self,tpc'\n")
	b.check(chromedp.Do(b.ctx, chromedp.EmulateViewport(360, 2200)))
	b.await(`text("rejection").includes("did you mean tcp") && innerWidth === 360 && document.documentElement.scrollWidth <= 360`)
	b.photograph("narrow")
}
