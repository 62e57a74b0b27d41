package config_test

import (
	"fmt"
	"io/fs"
	"math/big"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mca/mca/config"
)

var (
	perm  = config.New("perm", fs.FileMode(0o600), "")
	blob  = config.New("blob", []byte{}, "")
	waits = config.New("waits", []time.Duration{}, "")
)

func TestPlainMeaningOrTheLineToWrite(t *testing.T) {
	t.Setenv("HOME", "/h")
	t.Setenv("USERPROFILE", "/h")
	for p, cases := range map[config.Descriptor]map[string]string{
		perm: {
			"660": "0o660", "0660": "0o660", "0o660": "0o660", "0": "0o000", "022": "0o022", "2775": "0o2775", "493": "0o755",
			"420": "|error|write 0o420 for -r---w---- or 0o644 for -rw-r--r--", "680": "|error|0o640", "0680": "|error|0o640", "17777": "|error",
		},
		blob:  {"123": "123", " a,b ": " a,b ", "": "", "[1, 255]": "[1,255]", "[104,105]": "hi", "\xff": "[255]", "1,2": "|error|[1,2,3]"},
		sizes: {"80,443": "80,443", "1,0": "1,0", "1,000": "|error|write 1000 for", "5, 2,500,000k": "|error|write 2500000 for"},
		waits: {
			"1h 30m, 5 s": "1h30m0s,5s", `["1m 30s"]`: "1m30s", "1s,5s 9s": "|error|several",
			"1s 5s": "|error|write 1s,5s for a list", "1m 30s": "|error|1m,30s for a list or 1m30s for one",
		},
		label: {
			"git@a.example:~/r.git": "git@a.example:~/r.git", "/bin/scp /a b:~/c": "/bin/scp /a b:~/c", "ssh://a:~/b": "ssh://a:~/b",
			"/opt/lib:.:~/lib": "/opt/lib:.:/h/lib", "/jobs\r": "/jobs", "a\r\n": "a\r\n",
		},
		hosts: {"~/a, b:~/c": "/h/a,b:~/c"},
	} {
		for text, outcome := range cases {
			t.Run(p.Name()+"="+text, func(t *testing.T) { expect(t, loadText(t, p, text), p.Name(), outcome) })
		}
	}
	equal(t, perm.Get(loadText(t, perm, "2775").Snapshot), fs.ModeSetgid|0o775)
	expect(t, loadText(t, config.New("small", []uint8{}, "").Choices([]uint8{1, 2}), "2,1"), "small", "2,1")
}

func TestUnquotedValuesKeepTheirSpelling(t *testing.T) {
	declared := append(params{config.New[*big.Int]("big", nil, ""), config.New("tls", "1.1", "").Choices("1.1", "1.10")}, everyType...)
	for text, outcome := range map[string]string{
		"label = +15550100": "+15550100", "label=0x1f#31": "0x1f", "hosts = [1_0, # 10\n0o7, 8]": "1_0,0o7,8", "label = 07:30": "07:30",
		"label = 16\ncount = 0x10": "16", "label = 16 # label = 0x10": "16", "hosts = [16, 0x10]": "|error|quotes",
		"label = 2001-02-03 04:05:06": "|error|quotes", "tls = 1.10": "1.10", "big = 1_000": "1000",
		"count = 0b1_1": "3", "count = 1e3": "1000", "on = 0x1": "true", "access = [0b1_000]": "run", "ratio = 10.000": "10",
		"count = 10.000": "|error|write 10000 or 10,", "sizes = [1.0, 1.000]": "|error|write 1000", "count = 10\nratio = 10.000": "10",
		"perm = 0o644": "0o644", "perm = 644": "0o644", "perm = 440": "|error|0o440",
		"upstream = {weight = 2.000}": "|error|write 2000", "upstream = 0x1": "|error|wrong shape",
	} {
		name := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || r == '=' })[0]
		t.Run(text, func(t *testing.T) { expect(t, load(t, declared, file(t, "a.toml", text)), name, outcome) })
	}
	got := upstream.Get(load(t, declared, file(t, "a.toml", "[upstream]\nurl = 0x1f\nextra = {a = [0x1f, 1.0]}")).Snapshot)
	equal(t, fmt.Sprintf("%s %#v", got.URL, got.Extra.(table)["a"]), "0x1f []interface {}{31, 1}")

	yaml := parser(func([]byte) (table, error) {
		return table{"label": 83, "count": 83, "perm": 0o644, "hosts": []any{true}}, nil
	})
	from := file(t, "a.yaml", "label: 0123\ncount: 83\nperm: 0644\nhosts:\n- True\n").Parser(yaml)
	for name, outcome := range map[string]string{"label": "0123", "count": "83", "perm": "0o644", "hosts": "True"} {
		expect(t, load(t, declared, from), name, outcome)
	}
	expect(t, load(t, declared, file(t, "a.json", `{"count":10.000}`).Parser(jsonParser)), "", "|error|write 10000")
	expect(t, load(t, declared, file(t, "a.json", `{"count":10,"ratio":10.000}`).Parser(jsonParser)), "count", "10")
}

func TestAFolderKeepsBytesAndRefusesThemAsText(t *testing.T) {
	bytesKey, textKey := config.New("key", []byte{}, "").Secret(), config.New("key", "", "").Secret()
	for data, isText := range map[string]bool{"\x9c\x00\n": false, "\xff\xfe\x9c\x00": false, "\xef\xbb\xbf\x81\r": false, "1,2\r\n": true} {
		folder := filepath.Dir(save(t, filepath.Join(t.TempDir(), "key"), data))
		equal(t, string(bytesKey.Get(load(t, params{bytesKey}, config.Dir(folder)).Snapshot)), data)
		equal(t, strings.Contains(problems(load(t, params{textKey}, config.Dir(folder))), "not UTF-8"), !isText)
	}
	folder := filepath.Dir(save(t, filepath.Join(t.TempDir(), "label"), "\xff\xfea\x00\r\x00\n\x00"))
	expect(t, load(t, params{label}, config.Dir(folder)), "label", "a")
}

func TestAPathThatNeedsAShellIsAnError(t *testing.T) {
	t.Chdir(filepath.Dir(save(t, filepath.Join(t.TempDir(), "a1.toml"), "count = 1")))
	for path, outcome := range map[string]string{
		"conf.d/*.toml": "|error|not read as a pattern", "a[0-9].toml": "|error|not read as a pattern", "~/a.toml": "|error|whole path", "b[1].toml": "7",
	} {
		expect(t, load(t, params{count}, config.File(path).Optional()), "count", outcome)
	}
}
