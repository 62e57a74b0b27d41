package browser_test

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/mca/mca/components/job"
	"github.com/mca/mca/config"
)

// openJob shows a runtime with all the built-in components.
func openJob(t *testing.T, dark bool, settings string) tab {
	return open(t, program{
		file: `<img src=x onerror=alert(1)>.toml`, settings: settings, dark: dark,
		params:     []config.Descriptor{config.New("motto", "", "free text"), config.New("token", "", "a secret").Secret()},
		variables:  []string{"APP_RCACHE_RB_MRU_LEN=32"},
		components: job.Components(),
	})
}

const first = "motto = '<script>alert(2)</script>'\ntoken = 'hunter2'\nrcache.rb.mru_len = 8\n"

func TestThePageFollowsReloads(t *testing.T) {
	b := openJob(t, false, first)
	b.await(`text("components").includes("pml/ob1") && document.querySelectorAll("svg .arrow").length >= 3`)
	b.check(chromedp.Do(b.ctx, chromedp.Click(chromedp.ID("changed"))))
	b.await(`text("shown").startsWith("3 of") && text("parameters").includes("<script>alert(2)</script>")`)
	b.check(chromedp.Do(b.ctx, chromedp.SendKeys(chromedp.ID("search"), "MRU")))
	b.await(`text("shown").startsWith("1 of") && text("parameters").includes("outranks 8 from")`)

	b.save(first + "rcache.rb.mru_size = '4MiB'\nmemheap = 'buddy'\nbtl = '^sm'\n")
	b.await(`text("shown").startsWith("2 of") && text("parameters").includes("4MiB")`)
	b.await(`text("notices").includes("memheap is empty and will be buddy") && text("components").includes("it stays open")`)

	b.saveAndRefresh(first + "rcache.rb.mru_size = '<b>big</b>'\n")
	b.await(`text("rejection").includes('"<b>big</b>" is not valid') && document.title.startsWith("Rejected")`)
	b.await(`text("rejection").includes("<img src=x") && text("counts").includes("1 applied, 1 rejected")`)
	b.await(`!document.querySelector("img, main script") && !document.documentElement.outerHTML.includes("hunter2")`)
	b.check(chromedp.Do(b.ctx, chromedp.EmulateViewport(1150, 1500)))
	b.photograph("light")

	b.saveAndRefresh(first)
	b.await(`text("rejection") === "" && text("notices") === ""`)
	b.down.Store(true)
	b.await(`!byId("offline").hidden && !byId("no-contact").hidden && document.title.startsWith("No contact!")`)
	b.down.Store(false)
	b.await(`byId("offline").hidden && byId("no-contact").hidden && !document.title.includes("!")`)
}

func TestDarkAndNarrow(t *testing.T) {
	b := openJob(t, true, first+fmt.Sprintf("btl_tcp_if_include = '%0300d'\n", 1))
	b.await(`getComputedStyle(document.body).backgroundColor === "rgb(17, 21, 27)"`)
	b.want(`[...document.querySelectorAll("svg .arrow")].every((arrow) => {
		const points = Array.from({length: 50}, (_, i) => arrow.getPointAtLength(2 + (arrow.getTotalLength() - 4) * i / 50));
		const isBehind = (box, point) => box.isPointInFill(point.matrixTransform(box.getCTM().inverse().multiply(arrow.getCTM())));
		return ![...document.querySelectorAll("svg rect")].some((box) => points.some((point) => isBehind(box, point)));
	})`)
	b.photograph("dark")
	b.saveAndRefresh(first + "btl = 'self,tpc'\n")
	b.check(chromedp.Do(b.ctx, chromedp.EmulateViewport(360, 2200)))
	b.await(`text("rejection").includes("did you mean tcp") && innerWidth === 360 && document.documentElement.scrollWidth <= 360`)
	b.photograph("narrow")
}
