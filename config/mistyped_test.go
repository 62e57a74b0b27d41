package config_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mca/mca/config"
)

var (
	auditMode = config.New("audit_log_mode", "off", "").Synonym("auditing")
	quotas    = config.New("quotas", map[string]map[string]int{}, "")
)

func TestAnEditThatLosesASettingToAMistypedNameIsRejected(t *testing.T) {
	const tables = "[quotas.a]\nmax = 1\n[quotas.b]\nmax = 2"
	for _, c := range []struct {
		before, after string
		rejected      bool
	}{
		{"audit_log_mode = 'all'", "audit_log_mdoe = 'all'", true},
		{"audit_log_mode = 'all'", "adit_lgo_mode = 'some'", true},
		{"audit_log_mode = 'all'", "audit-log-mode = 'all'", false},
		{"audit_log_mode = 'all'", "log_audit_mode = 'some'", true},
		{"auditing = 'all'", "audtiing = 'all'", true},
		{"[audit.log]\nmode = 'all'", "[adit.log]\nmode = 'some'", true},
		{"[audit.log]\nmode = 'all'", "[tracing]\nmode = 'all'", true},
		{"[audit.log]\nmode = 'all'", "mode = 'all'", true},
		{tables, strings.ReplaceAll(tables, "quotas", "qoutas"), true},
		{tables, strings.Replace(tables, "quotas", "quota", 1), true},

		{"audit_log_mode = 'all'\nport = 1", "port = 1", false},
		{"audit_log_mode = 'all'", "auditing = 'some'", false},
		{"audit_log_mode = 'all'", "audit_log_mode = 'all'\n[mailer]\nmode = 'all'", false},
		{"port = 1\nother = 1", "other = 1", false},
		{tables, "[quotas.a]\nmax = 1\n[mailer.b]\nmax = 2", false},
	} {
		for _, name := range []string{"app.toml", "mca-params.toml"} {
			for _, lenient := range []bool{false, true} {
				path := save(t, filepath.Join(t.TempDir(), name), c.before)
				s := open(t, config.Options{Params: params{auditMode, quotas, port}, Sources: sources{config.File(path)}, Lenient: lenient})
				before := s.Snapshot()
				save(t, path, c.after)
				for range 2 { // asking again changes nothing
					err := s.Reload(t.Context())
					if (err != nil) != c.rejected || (s.Snapshot() == before) != c.rejected {
						t.Errorf("%s, lenient %v: %q to %q gave %v", name, lenient, c.before, c.after, err)
					} else if c.rejected {
						says(t, err.Error(), name+":", "unknown setting")
					}
				}
			}
		}
	}
}

func TestAnyNewNameIsSuspectOnlyInTheProgramsOwnFile(t *testing.T) {
	for name, rejected := range map[string]bool{"app.toml": true, "mca-params.toml": false} {
		path := save(t, filepath.Join(t.TempDir(), name), "[audit.log]\nmode = 'all'")
		s := open(t, config.Options{Params: params{auditMode}, Sources: sources{config.File(path)}})
		save(t, path, "[journal]\nlevel = 'some'")
		equal(t, s.Reload(t.Context()) != nil, rejected)
	}
}

func TestAnEditThatMistypesAnExcludedNameIsRejected(t *testing.T) {
	path := save(t, filepath.Join(t.TempDir(), "mca-params.toml"), "store = '^disk'")
	s := open(t, config.Options{Params: params{store}, Sources: sources{config.File(path)}})
	save(t, path, "store = '^dsk'")
	says(t, fmt.Sprint(s.Reload(t.Context())), "did you mean disk")
	save(t, path, "store = '^disk,tape'")
	must(t, s.Reload(t.Context()))
	expect(t, load(t, params{store}, env("APP_store=^dsk")), "", "|error|did you mean disk")
}

func TestAMistypedEditIsFoundInEverySource(t *testing.T) {
	far := &remote{tree: table{"audit_log_mode": "all"}}
	folder := t.TempDir()
	first := save(t, filepath.Join(folder, "mca-params.conf"), "port = 1")
	second := save(t, filepath.Join(folder, "mca-params.toml"), "# none")
	s := open(t, config.Options{
		Params: params{auditMode, port}, Sources: sources{config.File(first), config.File(second), config.Provider("far", far)},
	})
	far.become(table{"trail": "all"}, nil)
	says(t, fmt.Sprint(s.Reload(t.Context())), "far", "trail, in an edit that removes audit_log_mode")
	far.become(table{"auditing": "all"}, nil)
	must(t, s.Reload(t.Context()))

	save(t, first, "# moved")
	save(t, second, "prot = 1")
	says(t, fmt.Sprint(s.Reload(t.Context())), "mca-params.toml:1", "did you mean port")
	equal(t, port.Get(s.Snapshot()), 1)
}

func TestANameThatWasThereBeforeDoesNotKeepALine(t *testing.T) {
	path := save(t, filepath.Join(t.TempDir(), "mca-params.toml"), "port = 1\nports = 1")
	s := open(t, config.Options{Params: params{port}, Sources: sources{config.File(path)}})
	save(t, path, "ports = 1")
	must(t, s.Reload(t.Context()))
	equal(t, port.Get(s.Snapshot()), 80)
}

func TestANearMissAtTheStart(t *testing.T) {
	const fails, warns = "|error|did you mean", "7|warning|did you mean count"
	for _, c := range []struct{ prefix, file, variable, args, outcome string }{
		{prefix: "APP_", variable: "APP_CUONT=1", outcome: fails},
		{prefix: "APP_", variable: "APP_QOUTAS_A_MAX=1", outcome: fails},
		{prefix: "APP_", variable: "APP_OTHER=1", outcome: "7|warning|unknown"},
		{prefix: "APP_", variable: "APP_IP=1", outcome: "7|warning|did you mean id"},
		{prefix: "APP_", file: "app.toml", outcome: fails},
		{prefix: "APP_", file: "mca-params.toml", outcome: warns},
		{prefix: "APP_", variable: "APP_mca_base_param_files=site.conf", outcome: fails},
		{args: "--mca cuont 1", outcome: fails},
		{args: "--mca mca_base_param_files site.toml", outcome: fails},
		{args: "--mca mca_base_param_files site.conf", outcome: warns},
		{variable: "OMPI_MCA_mca_base_param_files=site.toml", outcome: warns},
		{variable: "OMPI_MCA_cuont=1", outcome: warns},
	} {
		t.Run(c.file+c.variable+c.args, func(t *testing.T) {
			std := standard(t)
			std.Prefix, std.File, std.Environ = c.prefix, c.file, []string{c.variable}
			std.Args = append(std.Args, strings.Fields(c.args)...)
			for _, name := range strings.Fields("site.conf site.toml " + c.file) {
				save(t, name, "cuont = 1")
			}
			opts := config.Options{Params: params{count, quotas, config.New("id", 0, "")}, Standard: std}
			expect(t, config.Load(t.Context(), opts), "count", c.outcome)
			opts.Lenient = true
			if c.outcome == fails {
				expect(t, config.Load(t.Context(), opts), "count", fails)
			} else {
				expect(t, config.Load(t.Context(), opts), "count", "7")
			}
		})
	}
}

func TestARunningProgramPassesOverOtherProgramsTables(t *testing.T) {
	const text = "colour = 1\n[mailer]\nrelay = 'a'\n[adit.log]\nmode = 'all'\n[trail]\nmode = 'all'"
	opts := config.Options{Params: params{auditMode}, Sources: sources{file(t, "mca-params.toml", text)}}
	log := open(t, opts).log.String()
	says(t, log, "colour", "adit_log_mode", "trail_mode")
	equal(t, strings.Contains(log, "mailer"), false)
	says(t, problems(config.Load(t.Context(), opts)), "mailer_relay")

	opts.Sources = sources{file(t, "app.toml", "[mailer]\nrelay = 'a'")}
	says(t, open(t, opts).log.String(), "mailer_relay")
}
