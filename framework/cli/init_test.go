package cli_test

import (
	"context"
	"errors"
	"math"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli"
)

type upstream struct {
	URL    string
	Weight float64
	Backup *int
}

var (
	shelves = framework.NewOne[int]("shelf", "holds goods")
	oak     = shelves.Component("oak", 1, func(context.Context, *framework.Host) (int, error) { return 1, nil }).Params(
		config.New("shelf_oak_size", 64*config.KiB, "bytes\nto \x1b keep").Min(1),
		config.New("shelf_oak_finish", "wax", "").Choices("wax", "oil"),
	)
	pine = shelves.Component("pine", 0, func(context.Context, *framework.Host) (int, error) { return 1, nil }).Params(
		config.New("shelf_pine", true, "is named as its component's table"),
		config.New("shelf_pine_knots", uint64(math.MaxUint64), ""),
	)
	everyType = []config.Descriptor{
		config.New("greeting", "a \"b\" \\ \x7f # c", ""),
		config.New("version", "1.10", ""),
		config.New("ratio", 1e21, ""),
		config.New("ceiling", math.Inf(1), ""),
		config.New("patience", time.Minute, ""),
		config.New("pinned", config.Auto, ""),
		config.New("tags", []string{"a,b", "c"}, ""),
		config.New("ports", []int{80, 443}, ""),
		config.New("modes", 3, "").Flags(map[string]int{"read": 1, "write": 2}),
		config.New("address", netip.MustParseAddr("::1"), ""),
		config.New("limits", map[string]int{"Acme Ltd": 1}, ""),
		config.New("upstreams", []upstream{{URL: "a", Weight: 0.5}}, ""),
	}
	withoutLine = []config.Descriptor{
		config.New("password", "hunter2", "").Secret(),
		config.New("port", 0, "").Min(1).Required(),
		config.New("build", "7", "").ReadOnly(),
		config.New("owner", "", "").Check(func(string) error { return errors.New("is nobody") }),
	}
)

func joiner(t *testing.T, file string, args ...string) (output string, status int) {
	root := &cobra.Command{Use: "joiner"}
	commands := cli.Mount(root, framework.Options{
		Params:   slices.Concat(everyType, withoutLine),
		Standard: config.Standard{File: file, Environ: []string{"OMPI_MCA_port=1", "OMPI_MCA_password=hunter3"}, SystemFolder: t.TempDir()},
	}, oak, pine)
	var out strings.Builder
	root.SetOut(&out)
	root.SetErr(&out)
	status = commands.Execute(t.Context(), args)
	return out.String(), status
}

func TestEveryLineOfAStarterFileSetsItsDefault(t *testing.T) {
	for _, file := range []string{"joiner.toml", "joiner.conf"} {
		t.Chdir(t.TempDir())
		if out, status := joiner(t, file, "init", "--level", "9"); status != 0 || out != "wrote "+file+"\n" {
			t.Fatalf("status %d: %s", status, out)
		}
		text, err := os.ReadFile(file)
		if err != nil || strings.Contains(string(text), "hunter") || strings.ContainsAny(string(text), "\x1b\x7f") && file == "joiner.toml" {
			t.Fatalf("%v in:\n%s", err, text)
		}
		values := func() []string {
			out, status := joiner(t, file, "params", "--parsable")
			if status != 0 || strings.Contains(out, "warning:") {
				t.Fatalf("status %d: %s", status, out)
			}
			return slices.DeleteFunc(strings.Split(out, "\n"), func(line string) bool { return !strings.Contains(line, ":value:") })
		}
		defaults := values()
		if err := os.WriteFile(file, []byte(strings.ReplaceAll(string(text), "\n# ", "\n")), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := values(); !slices.Equal(got, defaults) {
			t.Errorf("%s gives\n%q, want\n%q", file, got, defaults)
		}
		// The components have 4 parameters of their own and 6 that every program gets.
		if got, want := strings.Count(string(text), "\n# "), len(everyType)+10; got != want {
			t.Errorf("%d lines, want %d:\n%s", got, want, text)
		}
	}
}

func TestInitOverwritesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("joiner.toml", []byte("broken ="), 0o600); err != nil {
		t.Fatal(err)
	}
	out, status := joiner(t, "joiner.toml", "init")
	if text, _ := os.ReadFile("joiner.toml"); status != 1 || !strings.Contains(out, "joiner.toml exists") || string(text) != "broken =" {
		t.Errorf("status %d, %q, and the file has %q", status, out, text)
	}
	if out, status := joiner(t, "joiner.toml", "init", "-"); status != 0 || !strings.Contains(out, "[shelf.oak]\n") {
		t.Errorf("status %d: %s", status, out)
	}
	if out, status := joiner(t, "joiner.yaml", "init"); status != 1 || !strings.Contains(out, "cannot write a .yaml file") {
		t.Errorf("status %d: %s", status, out)
	}
}
