package openmpi

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mca/mca/internal/settings/limit"
)

func TestABadDumpIsRefusedByItsCause(t *testing.T) {
	const howToDump = "make it with: ompi_info --all --parsable > FILE"
	dump := inventedDump(t)
	var many strings.Builder
	for i := range limit.Settings + 1 {
		fmt.Fprintf(&many, "mca:a:b:param:n%d:value:\n", i)
	}
	for text, want := range map[string]string{
		"":                            "empty; " + howToDump,
		"btl = tcp\n":                 "no dump",
		"   MCA btl: self (MCA v2)\n": "without --parsable; " + howToDump,
		dump[:len(dump)-3]:            "cut off in its last line",
		dump[:strings.LastIndex(dump, "mca:pml:ucx")]:            "cut off in the parameter",
		dump[:strings.Index(dump, "mca:pml:base:param")]:         `no parameter of the framework "pml"`,
		dump[:strings.Index(dump, "mca:mca:")]:                   "without --all",
		dump[strings.Index(dump, "mca:"):]:                       "its start is cut off",
		dump + many.String():                                     "10,000",
		dump + strings.Repeat("\n", limit.FileBytes):             "8 MiB",
		"mca:a:b:param:n:value:" + strings.Repeat("v\n", 40_000): "64 KiB",
	} {
		var c Catalog
		if err := c.ReadDump(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) || c.Params != nil {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}

func TestASavedDumpReadsTheSame(t *testing.T) {
	dump := inventedDump(t)
	settings := func(text string) string {
		return fmt.Sprint(catalogOf(t, text).LoadFile(t.Context(), "missing.conf", Options{}).Settings())
	}
	if got, want := settings("\ufeff"+strings.ReplaceAll(dump, "\n", "\r\n")), settings(dump); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestDumpsAddUp(t *testing.T) {
	dump := inventedDump(t)
	c := catalogOf(t, dump)
	if err := c.ReadDump(strings.NewReader(strings.ReplaceAll(dump, "bml", "memheap"))); err != nil {
		t.Fatal(err)
	}
	s := site{user: "bml = r2\nmemheap = r2\nmemheap_nothing = 1\n"}
	expect(t, s, c.Load(t.Context(), s.options(t)).Problems, "warning: unknown setting memheap_nothing")
	if err := c.ReadDump(strings.NewReader(strings.ReplaceAll(dump, "5.0.11", "4.1.4"))); err == nil {
		t.Error("took the dumps of two versions")
	}
	for _, again := range []string{dump, strings.ReplaceAll(dump, "bml", "memheap")} {
		if err := c.ReadDump(strings.NewReader(again)); err == nil || !strings.Contains(err.Error(), "second dump") {
			t.Errorf("a second dump of one program gave %v", err)
		}
	}
}

func TestAFilePastALimitIsRefusedWhole(t *testing.T) {
	c := catalogOf(t, inventedDump(t))
	for text, want := range map[string]string{
		strings.Repeat("a = 1\n", limit.Settings+1):            "10,000 settings",
		"? " + strings.Repeat(`-mca a "b `, 10*limit.Settings): "10,000 settings",
		"; a = " + strings.Repeat("v", limit.ValueBytes+1):     "64 KiB",
		strings.Repeat("?\n", 1001):                            "no parameter file",
	} {
		report := c.LoadFile(t.Context(), write(t, filepath.Join(t.TempDir(), "a.conf"), text), Options{})
		expect(t, site{user: text[:20]}, report.Problems, "error: "+want)
	}
}

func FuzzReadDump(f *testing.F) {
	f.Add(inventedDump(f))
	f.Add("ompi:version:full:4\npath:sysconfdir:/x\nmca:a:b:param:a:value:\"x:\ny\"\nmca:a:b:param:a:source:file (:)\n" +
		"mca:a:b:param:a:type:string\nmca:a:b:param:a:synonym_of:name:a\nmca:a:b:param:a:disabled:\n")
	conf := write(f, filepath.Join(f.TempDir(), "a.conf"), "a = 1\nbtl = ^tcp\npml = ob1\ncoll = x\nbtl_vader_eager_limit = 1.5\nbtl_tcp_if_exclude = a\n")
	f.Fuzz(func(t *testing.T, dump string) {
		var c Catalog
		if c.ReadDump(strings.NewReader(dump)) != nil {
			return
		}
		report := c.LoadFile(t.Context(), conf, Options{})
		report.Components()
		for _, s := range report.Settings() {
			if found, err := report.Lookup(s.Name); !strings.Contains(s.Name, ".") && (err != nil || found.Name != s.Name) {
				t.Fatalf("%q is found as %q, %v", s.Name, found.Name, err)
			}
		}
	})
}
