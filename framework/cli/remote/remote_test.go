package remote_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli"
	"github.com/mca/mca/framework/cli/remote"
	"github.com/mca/mca/framework/inspect"
	"github.com/mca/mca/framework/internal/shape"
)

var (
	size   = config.New("cache_lru_size", config.MiB, "bytes to keep")
	token  = config.New("cache_lru_token", "", "a secret").Secret()
	caches = framework.NewOne[int]("cache", "keeps things")
	lru    = caches.Component("lru", 1, func(context.Context, *framework.Host) (int, error) { return 0, nil }).Params(size, token).Alias("recent")
)

// run executes a command line in a program that has the given components itself.
func run(t *testing.T, line string, components ...*framework.Component) (stdout, stderr string, status int) {
	var out, errs strings.Builder
	root := &cobra.Command{Use: "mca"}
	root.SetOut(&out)
	root.SetErr(&errs)
	commands := cli.Mount(root, framework.Options{Standard: config.Standard{Environ: []string{}, SystemFolder: "etc"}}, components...)
	remote.Mount(root)
	status = commands.Execute(t.Context(), strings.Fields(line))
	return out.String(), errs.String(), status
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestARunningProgramAnswersAsItsOwnCommandsDo(t *testing.T) {
	t.Chdir(t.TempDir())
	file := filepath.Join(t.TempDir(), "settings.toml")
	save := func(text string) {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	save("[cache.lru]\nsize = '2m'\ntoken = 'hunter2'\n")
	standard := config.Standard{Files: []string{file}, Args: []string{}, Environ: []string{}, SystemFolder: "etc"}
	rt, err := framework.Open(t.Context(), framework.Options{Standard: standard, Logger: new(zerolog.Nop())}, lru)
	if err != nil {
		t.Fatal(err)
	}
	defer rt.Close(t.Context())
	mux := http.NewServeMux()
	mux.Handle("/debug/mca/", inspect.Handler(rt))
	flag := "--url " + strings.TrimPrefix(serve(t, mux.ServeHTTP), "http://") + "/debug/mca "

	for _, line := range []string{
		"params", "params --json", "params --parsable", "params cache_lru --changed", "get cache_recent_size", "get cache_lru_token",
		"explain cache_lru_size", "explain --json cache", "components", "components cache --json", "check", "get cache_lru_sise", "components cash",
	} {
		wantOut, wantErr, wantStatus := run(t, "--file "+file+" "+line, lru)
		if out, errs, status := run(t, flag+line); out != wantOut || errs != wantErr || status != wantStatus {
			t.Errorf("%s gave %d\n%s%s\nwant %d\n%s%s", line, status, out, errs, wantStatus, wantOut, wantErr)
		}
	}

	save("[cache.lru]\nsize = 'big'\n")
	_ = rt.Reload(t.Context())
	if out, errs, status := run(t, flag+"get cache_lru_size"); out != "2097152\n" || !strings.Contains(errs, "settings.toml:2") || status != 0 {
		t.Errorf("with a rejected file, get gave %d: %q, %q", status, out, errs)
	}
	if _, _, status := run(t, flag+"check"); status != 1 {
		t.Errorf("with a rejected file, check gave %d", status)
	}
}

func TestWatchCannotAskAnotherProgram(t *testing.T) {
	if _, errs, status := run(t, "--url 127.0.0.1:1 watch"); status != 2 || !strings.Contains(errs, "watch cannot be used with --url") {
		t.Errorf("gave %d: %s", status, errs)
	}
}

func TestWrongAddresses(t *testing.T) {
	dead := httptest.NewServer(nil)
	dead.Close()
	pretend := func(body string, times int) string {
		return serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set(shape.InspectHeader, "1")
			for range times {
				_, _ = io.WriteString(w, body)
			}
		})
	}
	for name, c := range map[string]struct {
		line, says string
		status     int
	}{
		"dead":       {strings.Replace(dead.URL, "//", "//me:hunter2@", 1), "does not answer", 1},
		"silent":     {serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }), "nothing came within 3s", 1},
		"foreign":    {serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "[]") }), "is no inspection handler", 1},
		"garbled":    {pretend("<html>", 1), "cannot be read", 1},
		"endless":    {pretend(strings.Repeat(" ", 1<<20), 33), "limit of 32 MiB", 1},
		"not HTTP":   {"file:///etc/passwd", "want an address", 2},
		"and --file": {dead.URL + " --file a", "no effect with --url", 2},
		"and --mca":  {dead.URL + " --mca a b", "--url", 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if _, errs, status := run(t, "params --url "+c.line); status != c.status || !strings.Contains(errs, c.says) || strings.Contains(errs, "hunter2") {
				t.Errorf("gave %d: %s", status, errs)
			}
		})
	}
}
