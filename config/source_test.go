package config_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/knadh/koanf/v2"
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

var depth = config.New("queue_ring_depth", 1, "").Synonym("ring_depth").Deprecated("old_depth").FromEnv("DEPTH", "DEPTH2")

// standard returns sources that lie in empty folders of the test.
func standard(t *testing.T) config.Standard {
	for _, variable := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(variable, t.TempDir())
	}
	t.Chdir(t.TempDir())
	return config.Standard{SystemFolder: t.TempDir(), Args: []string{}, Environ: []string{}}
}

func TestStandardOrder(t *testing.T) {
	for _, names := range [][4]string{{"OMPI_MCA_", "mca-params", "mca", "mca"}, {"MY_", "my", "mine", "set"}} {
		std := standard(t)
		prefix, stem, folder, flag := names[0], names[1], names[2], names[3]
		if prefix == "MY_" {
			std.Prefix, std.File, std.Folder, std.Flag = prefix, stem+".toml", folder, flag
		}
		home, err := os.UserConfigDir()
		must(t, err)
		std.Environ = []string{"DEPTH2=2", "DEPTH=3", prefix + "RING_DEPTH=7"}
		save(t, filepath.Join(std.SystemFolder, stem+".toml"), "ring_depth = 4")
		save(t, filepath.Join(home, folder, stem+".toml"), "ring_depth = 5")
		save(t, stem+".toml", "ring_depth = 6")
		std.Args = []string{"-v", "--" + flag, "ring_depth", "8", "--", "--" + flag, "x=1"}
		save(t, filepath.Join(std.SystemFolder, stem+"-override.toml"), "ring_depth = 10")
		s := open(t, config.Options{Params: params{depth}, Standard: std})
		must(t, s.Set(t.Context(), "ring_depth", "9"))

		setting := lookup(t, s.Snapshot(), "Queue.Ring.Depth")
		got := fmt.Sprint(setting.Value, setting.Source.Kind)
		for _, lost := range setting.Shadowed {
			got += fmt.Sprint(" ", lost.Value, lost.Source.Kind)
		}
		equal(t, got, "10override 9set 8flag 7environment 6file 5file 4file 3environment 2environment")
		equal(t, len(s.Snapshot().Files()), 4)
		equal(t, strings.Join(std.OtherArgs(), " "), "-v -- --"+flag+" x=1")
		says(t, s.log.String(), "the override at")
	}
}

func TestArgumentsAndNamedFiles(t *testing.T) {
	std := standard(t)
	save(t, "mca-params.toml", "count = 1")
	save(t, "a.conf", "count = 2")
	save(t, "b.toml", "count = 3")
	save(t, "c.json", `{"count": 4}`)
	save(t, "d.yaml", "count: 5")
	std.Parsers = map[string]koanf.Parser{".json": jsonParser}
	run := func() config.Report {
		return config.Load(t.Context(), config.Options{Params: params{count}, Standard: std})
	}
	for args, outcome := range map[string]string{
		"": "1", "--mca count=9": "9", "--mca=count=9": "9", "-mca count -9": "-9", "--mca count 9 --mca count 9": "9",
		"--mca count 9 --mca COUNT 8": "|error|contradicts", "--mca count": "|error|NAME VALUE", "--mca": "|error|NAME VALUE",
		"--mca mca_base_param_files b.toml,a.conf": "3", "--mca mca_base_param_files c.json": "4", "--mca mca_base_param_files none": "7",
		"--mca mca_base_param_files d.yaml": "|error|no .yaml", "--mca mca_base_param_files gone": "|error|gone: ",
	} {
		std.Args = append([]string{}, strings.Fields(args)...)
		t.Run(args, func(t *testing.T) { expect(t, run(), "count", outcome) })
	}
	std.Args, std.Environ = []string{}, []string{"OMPI_MCA_mca_base_param_files=a.conf,b.toml", "OMPI_MCA_orte_launch=1"}
	expect(t, run(), "count", "2")
	std.Files = []string{"a.conf", "c.json"}
	expect(t, run(), "count", "4")
}

func TestFlagsCountOnlyWhenGiven(t *testing.T) {
	std := flag.NewFlagSet("", flag.ContinueOnError)
	std.Int("count", 1, "")
	std.Int("ring-depth", 1, "")
	std.Duration("wait", 0, "")
	std.Bool("unrelated", false, "")
	must(t, std.Parse([]string{"-ring-depth=4", "-wait=1m", "-unrelated"}))
	r := load(t, params{count, depth, wait}, config.Flags(std))
	expect(t, r, "count", "7")
	equal(t, wait.Get(r.Snapshot), time.Minute)
	equal(t, lookup(t, r.Snapshot, "ring_depth").Source.String(), "--ring-depth")

	posix := pflag.NewFlagSet("", pflag.ContinueOnError)
	posix.StringArray("hosts", nil, "")
	must(t, posix.Parse([]string{"--hosts=a,b", "--hosts=c"}))
	all := standard(t)
	all.Flags, all.Environ = config.Flags(posix), []string{"OMPI_MCA_hosts=z"}
	expect(t, config.Load(t.Context(), config.Options{Params: params{hosts}, Standard: all}), "hosts", `["a,b","c"]`)
}

func TestAFlagGivesAMap(t *testing.T) {
	headers, weights := config.New("headers", map[string]string{}, ""), config.New("weights", map[string]int{}, "")
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.StringToString("headers", nil, "")
	flags.StringToInt("weights", nil, "")
	must(t, flags.Parse([]string{`--headers=X-A=1,"b.c=[x,y=z]"`, "--headers=d=", "--weights=a=1,b=-2"}))
	r := load(t, params{headers, weights}, config.Flags(flags))
	expect(t, r, "headers", `{"X-A":"1","b.c":"[x,y=z]","d":""}`)
	expect(t, r, "weights", `{"a":1,"b":-2}`)
}

func TestNamesInFiles(t *testing.T) {
	// A component gives its names a prefix, and an alias for that.
	open := func(context.Context, *framework.Host) (int, error) { return 0, nil }
	ring := framework.NewOne[int]("queue", "").Component("ring", 1, open).Alias("loop").Params(depth)
	for _, c := range [][4]string{
		{"a.toml", "[queue.ring]\ndepth = 2", "ring_depth", "2"},
		{"a.toml", "QUEUE.ring_Depth = 2", "ring_depth", "2"},
		{"a.toml", "[queue.loop]\ndepth = 2", "queue_loop_depth", "2"},
		{"a.toml", "old_depth = 2", "ring_depth", "2|warning|deprecated; use queue_ring_depth"},
		{"a.toml", "ring_depth = 2\nqueue.ring.depth = 3", "", "|error|a.toml:2|contradicts|a.toml:1"},
		{"a.toml", "[queue.ring]\ndetph = 2", "", "|error|a.toml:2|did you mean queue_ring_depth"},
		{"a.toml", "queue_ring_other = 2", "", "|error|unknown"},
		{"a.toml", "[other]\nx = [{y = 1}]", "ring_depth", "1|warning|other_x"},
		{"a.toml", "[store]\nexclude = ['ram']", "store", "^memory"},
		{"a.toml", "store_base_include = 'disk'\nstore_exclude = 'disk'", "store", "disk|warning|include list"},
		{"a.toml", "store = 'disk'\n[store.disk]", "", "|error|a.toml:2|include = "},
		{"a.toml", "[store]\nixclude = []", "", "|error|did you mean store_"},
		{"a.conf", "ring_depth = 2\nRING_DEPTH = 3", "ring_depth", "3|warning|a.conf:1|line 2"},
		{"a.conf", "ring_depth = 2\nqueue_loop_depth = 3", "", "|error|contradicts"},
		{"a.conf", "queue_ring_detph = 2", "", "|error|a.conf:1|did you mean"},
		{"a.conf", "# x\n// y\n/* z */\n--mca ring_depth '2' -x A=b", "ring_depth", "2"},
		{"a.conf", "ring_depth 2\n; x\nring_depth =\n/* open", "", "|error|a.conf:1|a.conf:2|a.conf:3|a.conf:4"},
	} {
		t.Run(c[1], func(t *testing.T) {
			report, err := framework.Load(t.Context(), framework.Options{Params: params{store}, Sources: sources{file(t, c[0], c[1])}}, ring)
			must(t, err)
			expect(t, report, c[2], c[3])
		})
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
			must(t, err)
			return text
		}
	}
	const clean = "# café\nring_depth = \"2k\" # tuned\n"
	for _, name := range []string{"a.toml", "A.TOML", "a.conf"} {
		for _, variant := range []func(string) string{
			strings.ToUpper, strings.TrimSpace, utf16(unicode.LittleEndian), utf16(unicode.BigEndian),
			func(text string) string { return "\ufeff" + text },
			strings.NewReplacer("\n", "\r\n").Replace, strings.NewReplacer(" ", " \t ").Replace, strings.NewReplacer(`"`, "'").Replace,
		} {
			r := load(t, params{depth}, file(t, name, variant(clean)))
			expect(t, r, "ring_depth", "2048")
			equal(t, lookup(t, r.Snapshot, "ring_depth").Source.Line, 2)
		}
		expect(t, load(t, params{depth}, file(t, name, utf16(unicode.LittleEndian)("count = 1\n")[2:])), "", "|error|UTF-8")
		expect(t, load(t, params{depth}, file(t, name, "ring_depth = “2”")), "", "|error|curly")
	}
}

func TestOtherSources(t *testing.T) {
	folder := t.TempDir()
	save(t, filepath.Join(folder, "Ring-Depth"), "4\r\n")
	down := config.Provider("far", &remote{err: errors.New("no route")})
	for outcome, from := range map[string]sources{
		"4":                      {config.Dir(folder)},
		"1":                      {config.Dir(folder + "x").Optional(), config.File(folder + "x").Optional(), {}},
		"5":                      {config.Provider("far", &remote{tree: table{"queue": table{"ring.depth": 5}}})},
		"6":                      {config.Provider("far", &remote{tree: table{"ring_depth": 6}}).Parser(jsonParser)},
		"7":                      {config.Values(map[string]string{"Ring.Depth": "7"})},
		"8":                      {config.Env("", []string{"PATH=/bin", "RING_DEPTH=8"})},
		"|error|far|no route":    {down},
		"1|warning|no route":     {down.Optional()},
		"|error|DEPTH: ":         {env("DEPTH=deep")},
		"|error|has no value":    {file(t, "a.json", `{"ring_depth": null}`).Parser(jsonParser)},
		"1|warning|APP_plm":      {env("APP_plm=1")},
		"2|warning|deep|outrank": {file(t, "a.conf", "ring_depth = deep"), env("APP_old_depth=2")},
	} {
		t.Run(outcome, func(t *testing.T) { expect(t, load(t, params{depth}, from...), "ring_depth", outcome) })
	}
	expect(t, load(t, params{hosts}, file(t, "a.toml", "hosts = ['a']"), env("APP_hosts=")), "hosts", "")
}

func TestAnEmptyNameCanBeSeen(t *testing.T) {
	r := load(t, nil, config.Values(map[string]string{"": "1"}))
	says(t, problems(r), `unknown setting ""`)
	_, err := r.Snapshot.Lookup("")
	says(t, err.Error(), `unknown setting ""`)
}

func TestStrictAndLenient(t *testing.T) {
	opts := config.Options{Params: params{count}, Sources: sources{config.Env("OMPI_MCA_", []string{"OMPI_MCA_cuont=1", "OMPI_MCA_count=2"})}}
	r := config.Load(t.Context(), opts)
	expect(t, r, "count", "2|warning|did you mean count")
	equal(t, [2]int{r.Checked, r.Unknown}, [2]int{2, 1})
	opts.Strict = true
	expect(t, config.Load(t.Context(), opts), "", "|error|cuont")
	opts.Lenient = true
	expect(t, config.Load(t.Context(), opts), "count", "2")
}

func TestAFailedOpenTellsEverything(t *testing.T) {
	log, logger := newJournal()
	_, err := config.Open(t.Context(), config.Options{
		Params: params{count, size, config.New("region", "", "").Required()}, Logger: logger, Watch: true,
		Sources: sources{file(t, "a.toml", "count = 'x'\nsize = 'y'\nregoin = 'z'\nother = 1")},
	})
	says(t, fmt.Sprint(err), "a.toml:1", "a.toml:2", "region is required", "did you mean region")
	says(t, log.String(), "unknown setting other")
}

func ordered(low, high *config.Param[int]) config.Check {
	return config.NewCheck(func(s *config.Snapshot) error {
		if low.Get(s) > high.Get(s) {
			return errors.New("out of order")
		}
		return nil
	}, low, high)
}

func TestChecks(t *testing.T) {
	run := func(check config.Check, variable string) config.Report {
		return config.Load(t.Context(), config.Options{
			Params: params{count, port}, Checks: []config.Check{check}, Sources: sources{file(t, "a.conf", "count = 90"), env(variable)},
		})
	}
	check := ordered(count, port)
	expect(t, run(check, "APP_port=90"), "port", "90")
	expect(t, run(check, "APP_port=9"), "", `|error|out of order|count = "90"|a.conf:1|port = "9" from APP_port`)
	expect(t, run(check.AsWarning(), "APP_port=9"), "port", "9|warning|out of order")
	equal(t, len(run(check, "APP_port=x").Problems), 1)
}

func TestAnEmptyPathIsNotTheWorkingFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "port", "2")
	port := config.New("port", 1, "")
	for _, pathless := range []config.Source{config.Dir(""), config.File(""), config.Glob(""), config.DotEnv("APP_", "")} {
		says(t, problems(load(t, params{port}, pathless)), "error", "is empty")
		store, err := config.Open(t.Context(), config.Options{Params: params{port}, Sources: sources{pathless.Optional()}, Watch: true, Strict: true})
		must(t, err)
		must(t, store.Reload(t.Context()))
		equal(t, port.Get(store.Snapshot()), 1)
		equal(t, len(store.Snapshot().Files()), 0)
		must(t, store.Close())
	}
}
