package cli_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli"
)

func TestListings(t *testing.T) {
	const longName = "a_name_that_is_much_longer_than_a_third_of_the_page_is_wide"
	shared := config.New("shelves", 1, "read by the program and by a component")
	careful := stores.Component("careful", 1, func(_ context.Context, h *framework.Host) (int, error) {
		if !h.DryRun() {
			return 0, errors.New("opened in earnest")
		}
		return 0, nil
	}).Params(shared)
	opts := framework.Options{
		Params:   []config.Descriptor{token, level, shared, config.New(longName, strings.Repeat("word ", 50), "").Fixed()},
		Standard: config.Standard{Prefix: "SHOP_", Environ: []string{}, SystemFolder: t.TempDir(), File: "cli-test.toml"},
	}
	const advice = "token is required and not set; set the variable SHOP_TOKEN, or token in cli-test.toml"
	for _, test := range []struct {
		args, stdout, stderr string
		status               int
	}{
		{"get level", "1\n", "warning: " + advice, 0},
		{"params token", "token  (not set)  required\n", "warning: " + advice, 0},
		{"explain token", "(not set)", "warning: " + advice, 0},
		{"get token", "", "error: token has no value", 1},
		{"get level --mca level x", "", "warning: " + advice, 1},
		{"check", "error: " + advice, "", 1},
		{"components", "", "error: " + advice, 1},
		{"components --mca token t", "selected", "", 0},
		{"params", "\n" + longName + "  ", "", 0},
		{"get store_careful_verbose", "0\n", "", 0},
		{"get store_careful_verbose --mca store_careful_verbose info", "40\n", "", 0},
		{"get store_base_verbose", "error\n", "", 0},
		{"explain level --json", `"applies": "live"`, "", 0},
		{"explain shelves --json", `"applies": "reopen"`, "", 0},
		{"explain store --json", `"applies": "reopen"`, "", 0},
		{"explain --json " + longName, `"applies": "restart"`, "", 0},
	} {
		root := &cobra.Command{Use: "shop"}
		var stdout, stderr strings.Builder
		root.SetOut(&stdout)
		root.SetErr(&stderr)
		status := cli.Mount(root, opts, careful).Execute(t.Context(), strings.Fields(test.args))
		if status != test.status || !strings.Contains(stdout.String(), test.stdout) || !strings.Contains(stderr.String(), test.stderr) {
			t.Errorf("%s: status %d, stdout %q, stderr %q", test.args, status, stdout.String(), stderr.String())
		}
	}
}
