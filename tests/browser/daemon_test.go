package browser_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/frameworktest"
)

type tenant struct {
	MaxValue config.Size
	Wait     time.Duration
	Token    string `config:"secret"`
	Mirrors  []struct{ Host string }
}

func opens(context.Context, *framework.Host) (int, error) { return 0, nil }

var (
	sinks  = framework.NewMany[int]("sink", "takes lines")
	stores = framework.NewOne[int]("store", "keeps lines")
)

const daemonFile = `listen = ":80"
other_program = 1
[store]
include = ["disk"]
disk.folder = "data"
[sink.file]
mode = "json"
[sink.file.audit]
path = "audit.log"
[sink.file.debug]
path = "debug.log"
[tenants.acme]
max_value = "1KiB"
wait = "90s"
token = "hunter2"
mirrors = [{host = "<b>.example"}]
`

func openDaemon(t *testing.T) tab {
	return open(t, program{
		file: "app.toml", settings: daemonFile, variables: []string{"APP_TENANTS_ACME_WAIT=2d"},
		params: []config.Descriptor{
			config.New("listen", "", "address to serve on").Fixed().Synonym("address"), config.New("motto", "", "free text"),
			config.New("tenants", map[string]tenant{"guest": {MaxValue: 5}}, "who may store values").Merge(),
		},
		components: []*framework.Component{
			sinks.Component("file", 1, opens).Named().Retry(time.Hour, time.Hour).Uses(stores).Params(
				config.New("sink_file_path", "", "file to append to").Required(), config.New("sink_file_mode", "text", "how to write a line"),
			),
			stores.Component("memory", 2, opens),
			stores.Component("disk", 1, opens).Params(config.New("store_disk_folder", "", "where the values go")),
		},
	})
}

func TestInstancesOutagesAndMergedTables(t *testing.T) {
	b := openDaemon(t)
	b.await(`text("state") === "healthy" && row("sink/file/audit").includes("selected")`)
	b.await(`/instance audit.*json.*app.toml:7 inherited from sink_file_mode/.test(row("sink_file_audit_mode"))`)
	b.await(`!row("sink_file_audit_path").includes("inherited") && !row("sink_file_path").includes("required")`)
	b.await(`/1KiB.*app.toml:13/.test(row("acme.max_value")) && /48h0m0s.*APP_TENANTS_ACME_WAIT/.test(row("acme.wait"))`)
	b.await(`/5B.*default/.test(row("guest.max_value")) && /<b>.example.*app.toml:16/.test(row("acme.mirrors.0.host"))`)
	b.await(`row("acme.token").includes("***") && !document.documentElement.outerHTML.includes("hunter2")`)

	frameworktest.Fail(t, b.rt, "sink/file/debug", errors.New("the <disk> is full"))
	b.want(`refresh()`)
	b.await(`/failed retrying.*the <disk> is full.*Since .*Next try/.test(row("sink/file/debug")) && document.querySelector("svg .outage")`)
	b.await(`text("state") === "degraded" && document.title.startsWith("Degraded!") && text("reloads").includes("sink/file/debug failed")`)
	b.check(chromedp.Do(b.ctx, chromedp.EmulateViewport(1150, 2600)))
	b.photograph("outage")

	frameworktest.Fail(t, b.rt, "store/disk", errors.New("it is gone"))
	b.want(`refresh()`)
	b.await(`text("state") === "down" && row("store/disk").includes("it is gone") && !/retrying|Next try/.test(row("store/disk"))`)
	b.saveAndRefresh(daemonFile)
	b.await(`text("state") === "healthy" && !/failed|retrying/.test(text("components")) && text("reloads").includes("recovered")`)
}

func TestAnEditKeepsTheSelectionTheScrollAndTheFocus(t *testing.T) {
	b := openDaemon(t)
	for i := range 30 {
		b.save(fmt.Sprintf("motto = 'no. %d'\n", i) + daemonFile)
	}
	b.want(`refresh()`)
	b.await(`text("reloads").includes("no. 29")`)
	b.want(`
		const events = document.querySelector(".events");
		const entry = events.children[15];
		const cell = document.querySelector("[data-key=store_disk_folder] .value");
		const places = () => [entry.getBoundingClientRect().top - events.getBoundingClientRect().top, cell.getBoundingClientRect().top].map(Math.round);
		events.focus();
		events.scrollTop = entry.offsetTop - events.offsetTop;
		getSelection().selectAllChildren(cell);
		byId("parameters").querySelector("[data-key=store]").scrollIntoView();
		const before = places();
		const isAsBefore = () => getSelection().toString() === "data" && document.activeElement === events &&
			places().every((place, i) => Math.abs(place - before[i]) <= 1);
		events.scrollTop > 100 && scrollY > 100 && isAsBefore()`)

	// The lines move, rows come in above, and a notice pushes everything down.
	b.saveAndRefresh("\n\nmotto = 'last'\n" + daemonFile + "[sink.file.added]\npath = 'x'\n")
	b.await(`row("motto").includes("last") && row("sink/file/added") && text("reloads").includes("sink/file/added opened")`)
	b.want(`isAsBefore()`)
	b.saveAndRefresh("broken =")
	b.await(`text("rejection") && text("reloads").includes("rejected")`)
	b.want(`isAsBefore()`)
}

func TestNothingIsCoveredOrUnlabelledOnAPhone(t *testing.T) {
	b := openDaemon(t)
	b.check(chromedp.Do(b.ctx, chromedp.EmulateViewport(390, 640)))
	frameworktest.Fail(t, b.rt, "sink/file/debug", errors.New("the disk is full"))
	b.saveAndRefresh(strings.NewReplacer("path", "pth", "folder", "foldr", "wait", "wiat", "mode", "mod").Replace(daemonFile))
	b.await(`text("rejection").includes("wiat") && innerWidth === 390 && document.documentElement.scrollWidth <= 390`)
	b.photograph("phone-top")

	// Forwards and back, since a control that comes in from above is the one that a header would cover.
	const controls = 6
	for i := range 2*controls - 1 {
		var modifiers []chromedp.Modifier
		if i >= controls {
			modifiers = append(modifiers, chromedp.ModifierShift)
		}
		b.check(chromedp.Do(b.ctx, chromedp.KeyEvent(kb.Tab, chromedp.KeyModifiers(modifiers...))))
		b.want(`{
			const focused = document.activeElement, box = focused.getClientRects()[0];
			focused !== document.body && [box.top + 2, box.bottom - 2].every((y) => focused.contains(document.elementFromPoint(box.left + box.width / 2, y)));
		}`)
	}
	b.want(`document.activeElement.matches(".events")`)

	b.want(`{
		byId("parameters").querySelector("[data-key=store_disk_folder]").scrollIntoView();
		const labels = (key) => [...document.querySelector("[data-key='" + key + "']").querySelectorAll("td")]
			.map((cell) => getComputedStyle(cell, "::before").content).join();
		document.querySelector("header").getBoundingClientRect().bottom < 50 && byId("rejection").getBoundingClientRect().bottom < 0 &&
			/Value.*Source/.test(labels("listen")) && /Value.*Source/.test(labels("acme.wait")) && /Priority/.test(labels("store/disk"));
	}`)
	b.photograph("phone-rows")
}

func TestNoticesSayWhichFileTheyDescribe(t *testing.T) {
	b := openDaemon(t)
	moved := strings.Replace(daemonFile, ":80", ":81", 1)
	b.saveAndRefresh(moved)
	b.await(`/Pending restart\n.*will be :81.*Warnings\n.*other_program/s.test(text("notices")) && !document.body.innerText.includes("as of")`)
	b.saveAndRefresh("listen = ")
	b.await(`["Pending restart", "Warnings"].every((heading) => text("notices").includes(heading + ", as of the last good settings"))`)

	b.saveAndRefresh(daemonFile)
	b.await(`text("reloads").includes('listen is back at its running value, ":80"') && !/Pending|as of/.test(document.body.innerText)`)

	b.check(os.Remove(b.file))
	b.check(b.rt.Reload(t.Context()))
	b.want(`refresh()`)
	b.await(`text("files").includes("app.toml (absent)") && text("notices").includes("its last values stay in effect")`)
}

func TestSearchFindsWhatTheFileSays(t *testing.T) {
	b := openDaemon(t)
	b.saveAndRefresh(daemonFile + "[tenants.globex]\nwait = '90s'\nmax_value = '1.5 GiB'")
	b.await(`row("globex.wait")`)
	for typed, want := range map[string]string{
		"disk.folder":             "store_disk_folder",
		`disk.folder = "data"`:    "store_disk_folder",
		"STORE-DISK-FOLDER":       "store_disk_folder",
		"include":                 "sink store",
		`include = ["disk"]`:      "store",
		"address":                 "listen",
		"[sink.file.audit] path":  "sink_file_audit_path",
		"1KiB":                    "tenants acme.max_value",
		"1k":                      "tenants acme.max_value",
		`max_value = "1.5 GiB"`:   "tenants globex.max_value",
		"90s":                     "tenants globex.wait",
		"2d":                      "tenants acme.wait",
		"tenants.guest.max_value": "tenants guest.max_value",
		"hunter2":                 "",
	} {
		const script = `
			byId("search").value = %q;
			byId("search").dispatchEvent(new Event("input"));
			[...document.querySelectorAll("#parameters [data-key]")].filter((row) => row.checkVisibility()).map((row) => row.dataset.key).join(" ")`
		if got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](fmt.Sprintf(script, typed))); err != nil || got != want {
			t.Errorf("%s finds %q (%v), want %q", typed, got, err, want)
		}
	}
}
