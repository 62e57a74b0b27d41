// Package openmpi tests against the ompi_info and mpirun of real installations.
package openmpi

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mca/mca/internal/openmpi"
	"github.com/mca/mca/tests/need"
)

// An installation is one Open MPI, with a home and a system folder of the test's own.
type installation struct {
	t       testing.TB
	bin     string
	home    string
	dump    string // the path of one made with no settings
	catalog *openmpi.Catalog
}

func binOf(t testing.TB, version string) string {
	t.Helper()
	if version == "4" {
		return filepath.Dir(need.Program(t, "mpirun.openmpi"))
	}
	return need.OpenMPI5(t)
}

func install(t testing.TB, version string) *installation {
	t.Helper()
	in := &installation{t: t, bin: binOf(t, version), home: t.TempDir(), catalog: &openmpi.Catalog{}}
	dump := in.output(nil, in.info()...)
	in.dump = in.write("dump.txt", dump)
	if err := in.catalog.ReadDump(strings.NewReader(dump)); err != nil {
		t.Fatal(err)
	}
	return in
}

func eachVersion(t *testing.T, test func(*testing.T, *installation)) {
	t.Parallel()
	for _, version := range []string{"4", "5"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			test(t, install(t, version))
		})
	}
}

func (in *installation) info() []string {
	return []string{filepath.Join(in.bin, "ompi_info"), "--all", "--parsable"}
}

func (in *installation) environ(extra ...string) []string {
	return append([]string{
		"PATH=" + in.bin + ":" + os.Getenv("PATH"), "HOME=" + in.home, "OPAL_SYSCONFDIR=" + filepath.Join(in.home, "etc"),
	}, extra...)
}

func (in *installation) write(name, text string) string {
	in.t.Helper()
	path := filepath.Join(in.home, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		in.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		in.t.Fatal(err)
	}
	return path
}

func (in *installation) run(variables []string, command ...string) (stdout, stderr string, err error) {
	var out, errs bytes.Buffer
	cmd := exec.CommandContext(in.t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = in.home, in.environ(variables...), &out, &errs
	err = cmd.Run()
	return out.String(), errs.String(), err
}

func (in *installation) output(variables []string, command ...string) string {
	in.t.Helper()
	stdout, stderr, err := in.run(variables, command...)
	if err != nil {
		in.t.Fatalf("%q with %q: %v\n%.3000s", command, variables, err, stderr)
	}
	return stdout
}

// fields returns one field of each parameter in the output of ompi_info.
func fields(dump, field string) map[string]string {
	values := map[string]string{}
	for line := range strings.Lines(dump) {
		parts := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 7)
		if len(parts) == 7 && parts[3] == "param" && parts[5] == field {
			values[parts[4]] = parts[6]
			if field == "value" && strings.Contains(parts[6], ":") {
				values[parts[4]] = parts[6][1 : len(parts[6])-1]
			}
		}
	}
	return values
}
