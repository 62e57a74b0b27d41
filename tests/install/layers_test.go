// Package install tests what a user gets from a git URL, and what each package brings with it.
package install

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/mca/mca"

var checkout, _ = filepath.Abs("../..")

// A shell runs commands in a folder, with variables added to the test's own.
type shell struct {
	t      *testing.T
	folder string
	env    []string
}

func (s shell) in(folder string, env ...string) shell {
	return shell{s.t, folder, slices.Concat(s.env, env)}
}

func (s shell) run(program string, args ...string) string {
	s.t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(s.t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = s.folder, append(os.Environ(), s.env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// go install refuses a module that has either.
func TestGoModReplacesAndExcludesNothing(t *testing.T) {
	var manifest struct {
		Module           struct{ Path string }
		Replace, Exclude []json.RawMessage
	}
	must(t, json.Unmarshal([]byte(shell{t: t, folder: checkout}.run("go", "mod", "edit", "-json")), &manifest))
	if manifest.Module.Path != module || len(manifest.Replace)+len(manifest.Exclude) > 0 {
		t.Errorf("go.mod of %s replaces %s and excludes %s", manifest.Module.Path, manifest.Replace, manifest.Exclude)
	}
}

func within(path, folder string) bool { return strings.HasPrefix(path+"/", folder+"/") }

// layers are the top-level folders. Each may import only from those before it.
var layers = []string{"internal", "config", "framework", "components", "cmd", "examples", "tests"}

func layerOf(path string) int {
	// The model of Open MPI speaks config's vocabulary, and only the commands use it.
	if within(path, module+"/internal/openmpi") {
		return slices.Index(layers, "framework")
	}
	return slices.IndexFunc(layers, func(layer string) bool { return within(path, module+"/"+layer) })
}

func TestPackagesLinkOnlyWhatTheyMay(t *testing.T) {
	heavy := []string{"github.com/spf13/cobra", "net/http", "testing", module + "/internal/openmpi", module + "/components"}
	for _, system := range []string{"linux", "darwin", "windows"} {
		listing := shell{t, checkout, []string{"CGO_ENABLED=0", "GOOS=" + system, "GOARCH=amd64"}}.
			run("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...")
		light := 0
		for line := range strings.Lines(listing) {
			fields := strings.Fields(line)
			path, links := fields[0], fields[1:]
			if layerOf(path) < 0 {
				t.Errorf("%s is in none of the folders %v", path, layers)
			}
			var barred []string
			if path == module+"/config" || path == module+"/framework" {
				light, barred = light+1, heavy
			}
			for _, link := range links {
				if layerOf(link) > layerOf(path) || slices.ContainsFunc(barred, func(b string) bool { return within(link, b) }) {
					t.Errorf("on %s, %s links %s", system, path, link)
				}
			}
		}
		if light != 2 {
			t.Errorf("on %s, the listing lacks config or framework:\n%s", system, listing)
		}
	}
}
