package cli_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli"
	"github.com/mca/mca/framework/cli/remote"
)

var (
	codecs    = framework.NewOne[int]("codec", "packs data")
	compress  = config.New("compress", 6, "how hard to `pack`").Max(9)
	window    = config.New("codec_gzip_window", config.MiB, "bytes to look back")
	verify    = config.New("verify", false, "unpack again")
	mirrors   = config.New("mirrors", []string{"near"}, "where to copy")
	gzipCodec = codecs.Component("gzip", 2, opensZero).Params(compress, window, verify, mirrors, config.Retired("codec_gzip_crc", "it is always on"))
	zstdCodec = codecs.Component("zstd", 1, opensZero)
)

func opensZero(context.Context, *framework.Host) (int, error) { return 0, nil }

// existingProgram has commands and flags of its own, with the names of Mount's and of a library's parameters.
func existingProgram(opts framework.Options) (*cobra.Command, *cli.Commands) {
	root, group := &cobra.Command{Use: "app"}, &cobra.Command{Use: "config", Short: "Show the settings"}
	commands := cli.Mount(group, opts, gzipCodec, zstdCodec)
	show := func(cmd *cobra.Command, args []string) error {
		report, err := framework.Load(cmd.Context(), commands.Options(), gzipCodec, zstdCodec)
		if err != nil {
			return err
		}
		s := report.Snapshot
		cmd.Println(compress.Get(s), window.Get(s), verify.Get(s), mirrors.Get(s), args)
		return report.Err()
	}
	put, get, serve := &cobra.Command{Use: "put", RunE: show}, &cobra.Command{Use: "get", RunE: show}, &cobra.Command{Use: "serve", RunE: show}
	put.Flags().Bool("compress", false, "pack before sending")
	get.Flags().String("set", "", "the set to get from")
	serve.Flags().IntP("compress", "z", 0, "the program's own words")
	commands.AddFlags(serve, "compress", "verify", "mirrors", "codec")
	commands.AddFlags(root, "codec_gzip_window")
	root.AddCommand(group, put, get, serve)
	remote.Mount(root)
	return root, commands
}

func expectOnce(t *testing.T, root *cobra.Command, commands *cli.Commands, args string, status int, parts ...string) string {
	t.Helper()
	var out strings.Builder
	root.SetOut(&out)
	root.SetErr(&out)
	if got := commands.Execute(t.Context(), strings.Fields(args)); got != status {
		t.Errorf("%s: the status is %d, want %d:\n%s", args, got, status, &out)
	}
	for _, part := range parts {
		if n := strings.Count(out.String(), part); n != 1 {
			t.Errorf("%s: %q appears %d times in\n%s", args, part, n, &out)
		}
	}
	return out.String()
}

func appOptions(t *testing.T, file string) framework.Options {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("other.toml", []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	return framework.Options{Standard: config.Standard{Prefix: "APP_", File: "app.toml", Folder: "mount-test", Flag: "set", Environ: []string{}}}
}

func TestUnderASubcommandOfAnExistingProgram(t *testing.T) {
	opts := appOptions(t, "compress = 3\n")
	for _, test := range []struct {
		args   string
		status int
		parts  []string
	}{
		{"put --compress", 0, []string{"6 1MiB"}},
		{"put --set compress 2", 0, []string{"2 1MiB"}},
		{"--file other.toml --set verify yes put", 0, []string{"3 1MiB true"}},
		{"get --set a b", 0, []string{"[near] [b]"}},
		{"--set compress 2 config get compress", 0, []string{"2\n"}},
		{"config explain codec_gzip_window --codec-gzip-window 4k", 0, []string{"--codec-gzip-window (flag)"}},
		{"serve -z 1 --verify --mirrors a,b --mirrors c", 0, []string{"1 1MiB true [a b c]"}},
		{"serve -z 10", 1, []string{"--compress: error:", "at most 9"}},
		{"serve --codec gzp", 1, []string{"--codec: error:", "did you mean gzip?"}},
		{"serve --help", 0, []string{"the program's own words", "packs data (gzip, zstd)", "look back (default 1MiB)", "unpack again\n"}},
		{"__complete serve --codec z", 0, []string{"zstd"}},
		{"__complete put --set compr", 0, []string{"compress\t"}},
		{"--help", 0, []string{"app.toml", "APP_NAME"}},
		{"config", 0, []string{"Available Commands"}},
		{"config get --help", 0, []string{"  app config get --json"}},
		{"config explian", 2, []string{"unknown command", "did you mean explain?"}},
		{"config get", 2, []string{"want the name", "app config get --help"}},
		{"config get nothing", 1, []string{"unknown setting nothing"}},
		{"config watch --url 127.0.0.1:1", 2, []string{"cannot be used with --url"}},
	} {
		root, commands := existingProgram(opts)
		expectOnce(t, root, commands, test.args, test.status, test.parts...)
	}
}

func TestOfferedFlagsOutrankAProgramsOwnSources(t *testing.T) {
	opts := appOptions(t, "compress = 3\nverify = true\n")
	opts.Sources = []config.Source{config.File("other.toml"), config.Env("OWN_", nil)}
	root, commands := existingProgram(opts)
	expectOnce(t, root, commands, "serve -z 1", 0, "1 1MiB true")
	expectOnce(t, root, commands, "config --help", 0, "Show the settings", "other.toml", "OWN_NAME")
}

func TestPlainExecuteUnderASubcommand(t *testing.T) {
	defer func(args []string) { os.Args = args }(os.Args)
	os.Args = []string{"app", "--mca", "compress", "2", "config", "get", "compress"}
	root, group := &cobra.Command{Use: "app"}, &cobra.Command{Use: "config"}
	root.AddCommand(group)
	cli.Mount(group, framework.Options{}, gzipCodec)
	var out strings.Builder
	root.SetOut(&out)
	if err := root.Execute(); err != nil || out.String() != "2\n" {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

func TestWrongMountingPanics(t *testing.T) {
	for want, mount := range map[string]func(root *cobra.Command){
		"app has a command get of its own": func(root *cobra.Command) {
			root.AddCommand(&cobra.Command{Use: "fetch", Aliases: []string{"get"}})
			cli.Mount(root, framework.Options{})
		},
		"app has a command init of its own": func(root *cobra.Command) {
			commands := cli.Mount(root, framework.Options{})
			root.AddCommand(&cobra.Command{Use: "init FOLDER"})
			commands.Execute(t.Context(), nil)
		},
		"did you mean compress?": func(root *cobra.Command) { cli.Mount(root, framework.Options{}, gzipCodec).AddFlags(root, "compres") },
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("the panic is %q, want %q", got, want)
				}
			}()
			mount(&cobra.Command{Use: "app"})
		}()
	}
}

func TestCommandsShowALibraryAsTheProgramHasIt(t *testing.T) {
	opts := appOptions(t, "[blob.codec.gzip]\ncrc = false\n")
	opts.Defaults = map[string]string{"blob_compress": "1", "blob_codec": "^zstd"}
	for args, parts := range map[string][]string{
		"init -":                {"# blob_compress = 1\n", "# exclude = ['zstd']", "[blob_codec.gzip]"},
		"params --level 9":      {"blob_codec_zstd_priority"},
		"params --help":         {"app params blob_codec"},
		"explain blob_compress": {"default   1"},
		"check other.toml":      {"other.toml:2: warning", "it is always on", "0 errors"},
		"components blob_codec": {"gzip", "selected"},
		"schema":                nil,
	} {
		root := &cobra.Command{Use: "app"}
		commands := cli.Mount(root, opts, append([]*framework.Component{zstdCodec}, framework.Under("blob", gzipCodec)...)...)
		out := expectOnce(t, root, commands, args, 0, parts...)
		unlisted := "checkpoint"
		if args == "schema" { // It accepts the name, but does not offer it as a property.
			unlisted = `"mca_base_component_distill_checkpoint_ready": {` + "\n      \"$ref\""
		}
		for _, unwanted := range []string{unlisted, "[codec", "\n    \"codec", `"default": 6`} {
			if strings.Contains(out, unwanted) {
				t.Errorf("%s shows %s:\n%s", args, unwanted, out)
			}
		}
	}
}
