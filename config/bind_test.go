package config_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mca/mca/config"
)

type (
	poolSettings struct {
		MinConns, MaxConns int
		Password           string `config:"secret"`
	}
	route struct {
		URL   string
		Token string `config:"secret"`
	}
	Logging struct {
		LogLevel string `choices:"info, debug"`
	}
	appSettings struct {
		*Logging
		HTTP struct {
			Port        int           `min:"1" max:"65535" help:"port to listen on" fromenv:"PORT" config:"fixed"`
			ReadTimeout time.Duration `mapstructure:"read-timeout" json:"patience" deprecated:"timeout"`
		} `level:"4"`
		DB       poolSettings
		Routes   map[string]route `config:"merge"`
		UserIDs  []int
		Limit    *int   `min:"1"`
		Internal func() `config:"-"`
	}
)

func (p *poolSettings) Validate() error {
	if p.MinConns > p.MaxConns {
		return errors.New("min_conns is above max_conns")
	}
	return nil
}

var bound = func() *config.Binding[appSettings] {
	defaults := appSettings{Logging: &Logging{"info"}, DB: poolSettings{MaxConns: 10}, Internal: func() {}}
	defaults.HTTP.Port = 80
	return config.Bind("", defaults)
}()

func TestBindMakesAFlatParameterOfEachLeaf(t *testing.T) {
	var names []string
	for _, p := range bound.Params() {
		names = append(names, p.Name())
	}
	equal(t, strings.Join(names, " "), "log_level http_port http_read_timeout db_min_conns db_max_conns db_password routes user_ids limit")
	equal(t, config.Bind("app", poolSettings{}).Params()[0].Name(), "app_min_conns")

	r := load(t, bound.Params(), file(t, "a.toml", "log-level = 'DEBUG'\n[http]\npatience = '5s'\n[db]\nmaxConns = 20"),
		env("APP_DB__MIN_CONNS=2", "APP_DB_PASSWORD="+secret, "PORT=81", "APP_LIMIT=3"))
	equal(t, problems(r), "")
	got := bound.Get(r.Snapshot)
	equal(t, fmt.Sprint(got.LogLevel, " ", got.HTTP, got.DB, *got.Limit, got.Internal != nil), "debug {81 5s} {2 20 hunter2} 3 true")
	equal(t, lookup(t, r.Snapshot, "db.max_conns").Source.Line, 5)
	port := lookup(t, r.Snapshot, "http_port")
	equal(t, fmt.Sprint(port.Help, " ", port.Level, " ", port.Applies, " ", port.Max), "port to listen on 4 restart 65535")
	conceals(t, r.Snapshot, r.Snapshot.Settings(), bound.Params())
	equal(t, testing.AllocsPerRun(10, func() { got = bound.Get(r.Snapshot) }), 0)
	equal(t, bound.Get(load(t, bound.Params(), env()).Snapshot).LogLevel, "info")
}

func TestBoundValuesAreChecked(t *testing.T) {
	for variable, outcome := range map[string]string{
		"HTTP_PORT=0":     "|error|out of range",
		"LIMIT=0":         "|error|at least 1",
		"LOG_LEVEL=loud":  "|error|one of info, debug",
		"DB_MIN_CONNS=11": `|error|APP_DB_MIN_CONNS: |min_conns is above max_conns|db_max_conns = "10" from default`,
		"TIMEOUT=1s":      "1s|warning|use http_read_timeout",
	} {
		expect(t, load(t, bound.Params(), env("APP_"+variable)), "http_read_timeout", outcome)
	}
}

func TestBoundStructHoldsBackWhatIsFixed(t *testing.T) {
	s := open(t, config.Options{Params: bound.Params(), Sources: sources{}})
	must(t, s.SetAll(t.Context(), map[string]string{"http_port": "81", "db_min_conns": "15", "db_max_conns": "20"}))
	got := bound.Get(s.Snapshot())
	equal(t, fmt.Sprint(got.HTTP.Port, got.DB.MinConns, s.Stats().Applied), "80 15 1")
	says(t, fmt.Sprint(s.SetAll(t.Context(), map[string]string{"db_max_conns": "30", "limit": "x"})), "limit")
	says(t, fmt.Sprint(s.SetAll(t.Context(), map[string]string{"db_max_conns": "30", "limti": "1"})), "did you mean limit")
	equal(t, bound.Get(s.Snapshot()).DB.MaxConns, 20)
}

func TestWrongTagPanicsAndNamesTheField(t *testing.T) {
	for want, bind := range map[string]func(){
		`the tag min:"x"`: func() {
			config.Bind("", struct {
				Port int `min:"x"`
			}{})
		},
		"only a number": func() {
			config.Bind("", struct {
				Port string `max:"1"`
			}{})
		},
		"its default": func() {
			config.Bind("", struct {
				Port int `min:"1"`
			}{})
		},
		`option "secert"`: func() {
			config.Bind("", struct {
				Port int `config:"secert"`
			}{})
		},
		"the level": func() {
			config.Bind("", struct {
				Port int `level:"high"`
			}{})
		},
		"only a table": func() {
			config.Bind("", struct {
				Port int `config:"merge"`
			}{})
		},
		"both live and fixed": func() {
			config.Bind("", struct {
				Port int `config:"live,fixed"`
			}{})
		},
		"default is not read": func() {
			config.Bind("", struct {
				Port int `default:"80"`
			}{})
		},
		"no setting can have": func() { config.Bind("", struct{ Port chan int }{}) },
		"does not fit a struc": func() {
			config.Bind("", struct {
				Port Retry `min:"1"`
			}{})
		},
	} {
		func() {
			defer func() { says(t, fmt.Sprint(recover()), "field Port", want) }()
			bind()
		}()
	}
}

func TestKoanfKeepsTwoBindingsApart(t *testing.T) {
	type server struct{ Port int }
	admin, public := config.Bind("admin", server{1}), config.Bind("public", server{2})
	k := load(t, append(admin.Params(), public.Params()...)).Snapshot.Koanf()
	equal(t, fmt.Sprint(k.Int("admin.port"), k.Int("public.port"), k.Exists("port")), "1 2 false")
}

func TestKoanfHasTheResolvedValues(t *testing.T) {
	r := load(t, append(bound.Params(), count), env("APP_HTTP_READ_TIMEOUT=5s", "APP_USER_IDS=1,2", `APP_ROUTES={"a": {"url": "x"}}`))
	k := r.Snapshot.Koanf()
	equal(t, fmt.Sprint(k.Int("count"), k.Int("db.max_conns"), k.Int("http_port"), k.Duration("http.read-timeout"), k.String("routes.a.url")), "7 10 80 5sx")
	equal(t, slices.Equal(k.Ints("user_ids"), []int{1, 2}), true)
}
