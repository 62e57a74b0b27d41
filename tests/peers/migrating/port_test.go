package migrating_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/knadh/koanf/providers/file"

	"github.com/mca/mca/config"
	app "github.com/mca/mca/tests/peers/migrating"
	"github.com/mca/mca/tests/peers/migrating/after"
	"github.com/mca/mca/tests/peers/migrating/before"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func save(t *testing.T, path, text string) string {
	t.Helper()
	must(t, os.WriteFile(path+".new", []byte(text), 0o600))
	// A load waits for a file that may be in the middle of a save.
	must(t, os.Chtimes(path+".new", time.Time{}, time.Now().Add(-time.Hour)))
	must(t, os.Rename(path+".new", path))
	return path
}

func yamlFile(t *testing.T, text string) string {
	return save(t, filepath.Join(t.TempDir(), "config.yaml"), text)
}

// sample is what config.yaml says.
func sample() app.Config {
	return app.Config{
		Server:    app.Server{Port: 8080, ReadTimeout: 5 * time.Second, Origins: []string{"a.example", "b.example"}},
		DB:        app.DB{Host: "db.internal", MaxConns: 20},
		Upstreams: []app.Upstream{{URL: "http://a.example", Weight: 2}, {URL: "http://b.example", Weight: 1}},
	}
}

// both is the two programs, started on the same inputs.
type both struct {
	path                 string
	viper                app.Config
	store                *config.Store
	viperErr, storeErr   error
	viperNext, storeNext chan app.Config
}

func start(t *testing.T, text, variables, args string) both {
	t.Helper()
	for variable := range strings.FieldsSeq(variables) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	flags := app.Flags()
	must(t, flags.Parse(strings.Fields(args)))
	b := both{path: yamlFile(t, text), viperNext: make(chan app.Config, 100), storeNext: make(chan app.Config, 100)}
	b.viper, b.viperErr = before.Load(b.path, flags, func(c app.Config) { b.viperNext <- c })
	b.store, b.storeErr = after.Open(t.Context(), b.path, flags, func(c app.Config) { b.storeNext <- c })
	if b.storeErr == nil {
		t.Cleanup(func() { must(t, b.store.Close()) })
	}
	return b
}

func same(t *testing.T, who string, got, want app.Config) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s read %+v, want %+v", who, got, want)
	}
}

func TestBothReadTheSameValues(t *testing.T) {
	text := read(t, "config.yaml")
	defaults := func(c *app.Config) {
		*c = app.Config{Server: app.Server{Port: 80, ReadTimeout: 30 * time.Second, Origins: []string{}}, DB: app.DB{Host: "localhost", MaxConns: 10}}
	}
	for name, c := range map[string]struct {
		text, variables, args string
		change                func(*app.Config)
	}{
		"the file":       {text, "", "", func(*app.Config) {}},
		"CRLF and a BOM": {"\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), "", "", func(*app.Config) {}},
		"an empty file":  {"", "", "", defaults},
		"variables": {
			text, "MYAPP_DB_HOST=v MYAPP_DB_PASSWORD=0123 MYAPP_DB_MAXCONNS=3 MYAPP_SERVER_READ_TIMEOUT=1m MYAPP_SERVER_ORIGINS=x,y", "",
			func(c *app.Config) {
				c.DB = app.DB{Host: "v", Password: "0123", MaxConns: 3}
				c.Server.ReadTimeout, c.Server.Origins = time.Minute, []string{"x", "y"}
			},
		},
		"flags over variables": {
			text, "MYAPP_DB_HOST=v MYAPP_SERVER_PORT=1", "--port 2 --db-host f --server-origins x --server-origins y,z",
			func(c *app.Config) { c.Server.Port, c.DB.Host, c.Server.Origins = 2, "f", []string{"x", "y", "z"} },
		},
		"a flag at its default": {text, "", "--port 80", func(c *app.Config) { c.Server.Port = 80 }},
		"anchors": {
			"db: {host: &h a, password: *h}\nupstreams:\n- &u {url: x, weight: 2}\n- {<<: *u, url: y}\n", "", "",
			func(c *app.Config) {
				defaults(c)
				c.DB.Host, c.DB.Password, c.Upstreams = "a", "a", []app.Upstream{{URL: "x", Weight: 2}, {URL: "y", Weight: 2}}
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			want := sample()
			c.change(&want)
			b := start(t, c.text, c.variables, c.args)
			must(t, b.viperErr)
			must(t, b.storeErr)
			same(t, "viper", b.viper, want)
			same(t, "the port", after.Settings.Get(b.store.Snapshot()), want)
			if warnings := b.store.Snapshot().Warnings(); len(warnings) > 0 {
				t.Errorf("the port warns: %v", warnings)
			}
		})
	}
}

func TestBothFollowASave(t *testing.T) {
	text := read(t, "config.yaml")
	b := start(t, text, "MYAPP_DB_HOST=v", "")
	must(t, b.viperErr)
	must(t, b.storeErr)
	save(t, b.path, strings.NewReplacer("8080", "9090", "  maxConns: 20\n", "").Replace(text))
	want := sample()
	want.Server.Port, want.DB = 9090, app.DB{Host: "v", MaxConns: 10}
	for who, next := range map[string]chan app.Config{"viper": b.viperNext, "the port": b.storeNext} {
		select {
		case got := <-next:
			same(t, who, got, want)
		case <-time.After(20 * time.Second):
			t.Errorf("%s missed the save", who)
		}
	}
}

func TestWhatOnlyViperAccepts(t *testing.T) {
	for _, c := range []struct{ text, variables, viperReads, words string }{
		{"server: {read-timeout: 5}", "", "ReadTimeout:5ns ", "server_read_timeout"},
		{"server: {port: 81.5}", "", "Port:81 ", "server_port"},
		{"db: {host: }", "", "Host:localhost ", "has no value"},
		{"db: {host: 1.10}", "", "Host:1.1 ", "put it in quotes"},
		{"upstreams: [{url: a, load: 1}]", "", "Weight:0", "load is an unknown field"},
		{"", "MYAPP_SERVER_PORT=", "Port:80 ", "MYAPP_SERVER_PORT"},
	} {
		t.Run(c.text+c.variables, func(t *testing.T) {
			b := start(t, c.text, c.variables, "")
			must(t, b.viperErr)
			if got := fmt.Sprintf("%+v", b.viper); !strings.Contains(got, c.viperReads) {
				t.Errorf("viper read %s, want %s", got, c.viperReads)
			}
			if b.storeErr == nil || !strings.Contains(b.storeErr.Error(), c.words) {
				t.Errorf("got %v, want an error with %q", b.storeErr, c.words)
			}
		})
	}
}

func TestAVariableReplacesAStructuredValueWhole(t *testing.T) {
	t.Setenv("MYAPP_UPSTREAMS", `[{"url": "http://c.example"}]`)
	b := start(t, read(t, "config.yaml"), "", "")
	must(t, b.storeErr)
	want := sample()
	want.Upstreams = []app.Upstream{{URL: "http://c.example"}}
	same(t, "the port", after.Settings.Get(b.store.Snapshot()), want)
}

func TestKoanfAndItsPortAgree(t *testing.T) {
	for remote, want := range map[string]string{"": "db.internal", "db: {host: far}": "far"} {
		provider := file.Provider(yamlFile(t, remote))
		was, err := before.HostFromKoanf("config.yaml", provider)
		must(t, err)
		is, err := after.Host(t.Context(), "config.yaml", provider)
		must(t, err)
		if was != want || is != want {
			t.Errorf("koanf read %q and the port %q, want %q", was, is, want)
		}
	}
}
