package runcmd_test

import (
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/mca/mca/components/btl/sm"
	"github.com/mca/mca/components/rte/launch/runcmd"
	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli"
)

func TestRun(t *testing.T) {
	here := t.TempDir()
	t.Chdir(here)
	for _, name := range []string{"a.toml", "b.toml", "a,b.toml"} {
		if err := os.WriteFile(name, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile("show", []byte("#!/bin/sh\nenv | grep -i ^ompi_mca_ | sort\nexit $1\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		args, inherited string
		status          int
		stdout, stderr  string
	}{
		{args: "run -n 2 echo --mca a b --file c -n 3 -- --help", stdout: strings.Repeat("--mca a b --file c -n 3 -- --help\n", 2)},
		{args: "--mca Own.Name a=b run -n 1 ./show 0", inherited: "ompi_mca_OWN_name=1", stdout: "OMPI_MCA_own_name=a=b\n"},
		{args: "run -n 1 --mca btl=sm ./show 0", inherited: "OMPI_MCA_btl_base_exclude=sm OMPI_MCA_x=1", stdout: "OMPI_MCA_btl=sm\nOMPI_MCA_x=1\n"},
		{args: "run -n 1 --mca own a ./show 0", inherited: "OMPI_MCA_own_base_exclude=a", stdout: "OMPI_MCA_own=a\n"},
		{args: "run -n 1 --mca btl_sm_latency 2 ./show 0", inherited: "OMPI_MCA_btl_vader_latency=1", stdout: "OMPI_MCA_btl_sm_latency=2\n"},
		{args: "run -n 1 --mca old 2 ./show 0", inherited: "OMPI_MCA_new=1", stdout: "OMPI_MCA_old=2\n"},
		{
			args: "run -n 1 --file a.toml --file b.toml ./show 0", inherited: "OMPI_MCA_MCA_BASE_PARAM_FILES=c",
			stdout: "OMPI_MCA_mca_base_param_files=" + here + "/b.toml," + here + "/a.toml\n",
		},
		{args: "run -n 1 ./show 7", status: 7, stderr: "rank 0 exited with status 7"},
		{args: "run -n 1 --tag-output echo a", stdout: "[0] a\n"},
		{args: "run -n 1 --profile false", status: 1, stderr: "(none reported)"},
		{args: "run -n 1 --timeout -1s true", status: 2, stderr: "0 or more"},
		{args: "run -n 1 --timeout 1h true"},
		{args: "run -n 1 --grace -1s true", status: 2, stderr: "0 or more"},
		{args: "run -n 1 --file a,b.toml true", status: 1, stderr: "split at commas"},
		{args: "run -n 1 --file c.toml true", status: 1, stderr: "c.toml: no such file"},
		{args: "run -n 1 --mca a 1 --mca A 2 true", status: 1, stderr: "given twice"},
		{args: "run true -n 1", status: 2, stderr: "before the program"},
		{args: "run -n 0 true", status: 2, stderr: "from 1 to"},
		{args: "run -np 2 true", status: 2, stderr: "write -n in place of -np"},
		{args: "run -n true", status: 2, stderr: "want the number of ranks"},
		{args: "run -n 1 show 0", status: 127, stderr: "write ./show"},
		{args: "run -n 1", status: 2, stderr: "want a program"},
	} {
		var stdout, stderr strings.Builder
		root := &cobra.Command{Use: "mca"}
		root.SetOut(&stdout)
		root.SetErr(&stderr)
		commands := cli.Mount(root, framework.Options{
			Params:   []config.Descriptor{config.New("new", 0, "has a synonym").Synonym("old")},
			Standard: config.Standard{Environ: append(strings.Fields(c.inherited), "PATH="+os.Getenv("PATH"))},
		})
		root.AddCommand(runcmd.New(commands, sm.Component))
		status := commands.Execute(t.Context(), strings.Fields(c.args))
		if status != c.status || stdout.String() != c.stdout || !strings.Contains(stderr.String(), c.stderr) || status == 0 && stderr.Len() > 0 {
			t.Errorf("%s: status %d, stdout %q, stderr %q", c.args, status, &stdout, &stderr)
		}
	}
}

func TestGraceComesFromTheFlagOrElseTheSetting(t *testing.T) {
	for flags, want := range map[string]string{"--mca rte_base_grace 20ms": "20ms", "--mca rte_base_grace 1h --grace 30ms": "30ms"} {
		var stderr strings.Builder
		root := &cobra.Command{Use: "mca"}
		root.SetErr(&stderr)
		commands := cli.Mount(root, framework.Options{})
		root.AddCommand(runcmd.New(commands, sm.Component))
		args := append(strings.Fields("run -n 1 "+flags), "sh", "-c", `trap "" TERM; kill -TERM $PPID; exec sleep 600`)
		if status := commands.Execute(t.Context(), args); status != 137 || !strings.Contains(stderr.String(), "grace of "+want) {
			t.Errorf("%s: status %d, %q", flags, status, &stderr)
		}
	}
}
