package catalog

import (
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli"
)

func execute(t *testing.T, line string) (status int, stdout, stderr string) {
	root := &cobra.Command{Use: "mca"}
	commands := cli.Mount(root, framework.Options{})
	Mount(root, commands)
	var out, errs strings.Builder
	root.SetOut(&out)
	root.SetErr(&errs)
	status = commands.Execute(t.Context(), strings.Fields(line))
	return status, out.String(), errs.String()
}

func inventedDump(t *testing.T) string {
	dump, err := os.ReadFile("../../../internal/openmpi/testdata/invented.txt")
	if err != nil {
		t.Fatal(err)
	}
	return string(dump)
}

// enterFolderWith makes a new folder with the files the working one.
func enterFolderWith(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestDiffOfDumps(t *testing.T) {
	dump := inventedDump(t)
	param := func(name, value, source string) string {
		line := "mca:btl:tcp:param:" + name + ":"
		return line + "value:" + value + "\n" + line + "source:" + source + "\n" + line + "type:string\n" + line + "disabled:false\n"
	}
	east := "path:prefix:/east\nconfig:host:e\nconfig:cli: '--prefix=/east' '--with-ucx' '--with-x=a b'\n" + dump +
		param("a", "1", "default") + param("b", "1", "default") + param("c", "/east/lib", "default") +
		param("d", "1", "environment") + param("e", "1", "default") + param("f", "1", "default")
	west := "path:prefix:/west\nconfig:host:w\nconfig:cli: '--prefix=/west' '--with-x=a b'\n" +
		strings.NewReplacer("full:5.0.11", "full:4.1.6", "mca:pml:cm:version", "mca:pml:v:version", "mca:btl:sm:version", "mca:btl:vader:version").Replace(dump) +
		param("a", "\x1b2", "file (/w.conf:3)") + param("b", "2", "default") + param("c", "/west/lib", "default") + param("f", "1", "environment")
	enterFolderWith(t, map[string]string{
		"east": east, "west": west, "crlf": "\ufeff" + strings.ReplaceAll(east, "\n", "\r\n"), "cut": east[:len(east)-3], "site.conf": "pml = ob1\n",
	})
	const want = `Settings:
  a: "1" -> "\x1b2" (/w.conf:3)
  d: "1" (set) -> no such parameter
Components only in east:
  pml: cm
Components only in west:
  pml: v
Build:
  ompi:version:full: "5.0.11" -> "4.1.6"
  path:prefix: "/east" -> "/west"
Arguments of configure only in east:
  --with-ucx
Defaults:
  b: "1" -> "2"
Parameters that nothing sets:
  1 only in east and 0 only in west; --json lists them
`
	if status, stdout, stderr := execute(t, "diff east west"); status != 0 || stdout != want {
		t.Errorf("status %d\n%s%s", status, stdout, stderr)
	}
	for line, want := range map[string]struct {
		status int
		part   string
	}{
		"diff east crlf":                    {0, "the same settings"},
		"diff --json east west":             {0, `"new": null`},
		"diff --json east east":             {0, `"settings": []`},
		"diff east":                         {1, "give a second one"},
		"diff east cut":                     {1, "cut: the dump is cut off"},
		"diff site.conf east":               {1, "site.conf: this is no dump"},
		"--catalog east --catalog crlf env": {1, "second dump"},
	} {
		if status, stdout, stderr := execute(t, line); status != want.status || !strings.Contains(stdout+stderr, want.part) {
			t.Errorf("%s: status %d\n%s%s", line, status, stdout, stderr)
		}
	}
}
