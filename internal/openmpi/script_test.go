package openmpi

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mca/mca/config"
	settings "github.com/mca/mca/internal/settings/source"
	"github.com/mca/mca/internal/settings/watch"
)

// checkScript returns each finding as its line and the first letter of its severity, such as "2e 5w".
func checkScript(t testing.TB, c *Catalog, name, text string) (string, []config.Problem) {
	t.Helper()
	found, isScript := c.CheckScript(t.Context(), settings.Input{Name: name, Content: watch.Content{Data: []byte(text)}}, Options{})
	if !isScript {
		return "no script", nil
	}
	var short []string
	for _, p := range found.Problems {
		short = append(short, fmt.Sprintf("%d%.1s", p.Source.Line, p.Severity))
	}
	return strings.Join(short, " "), found.Problems
}

func TestScripts(t *testing.T) {
	c := catalogOf(t, inventedDump(t))
	const (
		bad     = "OMPI_MCA_btl_tcp_links=1.5"
		include = "export OMPI_MCA_btl_tcp_if_include=eth0\n"
		exclude = "mpirun --mca btl_tcp_if_exclude lo a.out\n"
		forFour = "OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_plm_rsh_agent=ssh"
		forFive = "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe PRTE_MCA_plm_ssh_agent=ssh"
	)
	for _, test := range []struct{ name, text, want string }{
		// Where settings stand.
		{"a.sh", "export " + bad + "\n", "1e"},
		{"a.sh", bad + "\nexport OMPI_MCA_btl_tcp_links\n", "1e"},
		{"a.sh", "set -a\n" + bad + "\n", "2e"},
		{"a.sh", "OMPI_MCA_btl_tcp_links=2\nmpirun a.out\n", "1w"},
		{"a.sh", bad + " mpirun a.out\n", "1e"},
		{"a.sh", "time env " + bad + " srun a.out\n", "1e"},
		{"a.sh", "/opt/bin/mpiexec -n 2 \\\n --mca btl_tcp_links 1.5 a.out\n", "2e"},
		{"a.sh", "F='--mca btl_tcp_links 1.5'\noshrun $F a.out\n", "2e"},
		{"a.sh", "F=(--mca btl_tcp_links 1.5)\nmpirun \"${F[@]}\" a.out\n", "2e"},
		{"a.sh", "mpirun -x " + bad + " a.out\n", "1e"},
		{"a.sh", "echo 'btl_tcp_links = 1.5' >> ~/.openmpi/mca-params.conf\n", "1e"},
		{"a.sh", "cat > /etc/openmpi-mca-params.conf <<E\npml = ob1\nbtl_tcp_links = 1.5\nE\n", "3e"},
		{"a.sh", "export OMPI_btl_tcp_links=2 ompi_mca_pml=ob1\n", "1w 1w"},
		{"job", "\ufeff#!/bin/bash\r\nexport " + bad + "\r\nexport OMPI_MCA_pml=ob1\r\n", "2e"},
		{"a.csh", "setenv OMPI_MCA_btl_tcp_links 1.5\n", "1e"},
		{"Dockerfile", "FROM a\nENV A=1 \\\n  " + bad + "\n", "3e"},
		{"Dockerfile", "FROM a\nENV OMPI_MCA_btl_tcp_links 1.5\n", "2e"},
		{"Dockerfile", "FROM a\nRUN true && \\\n echo btl_tcp_links=1.5 >> /etc/openmpi-mca-params.conf\n", "3e"},
		{"Dockerfile", "FROM a\nCMD [\"mpirun\", \"--mca\", \"btl_tcp_links\", \"1.5\", \"a.out\"]\n", "2e"},
		{"4.1.lua", "help([[\nsetenv(\"OMPI_MCA_pml\", \"x\")\n]])\nsetenv(\"OMPI_MCA_btl_tcp_links\", \"1.5\")\n", "4e"},
		{"4.1", "#%Module\nsetenv OMPI_MCA_btl_tcp_links 1.5\nsetenv OMPI_MCA_pml $pml\n", "2e"},
		{"site", "pml = ob1\n", "no script"},

		// What is in force at a launch.
		{"a.sh", include + exclude, "2e"},
		{"a.sh", exclude + include, ""},
		{"a.sh", include + "unset OMPI_MCA_btl_tcp_if_include\n" + exclude, ""},
		{"a.sh", "(" + include + ")\n" + exclude, ""},
		{"a.sh", "if a; then\n" + include + "else\n" + exclude + "fi\n", ""},
		{"Dockerfile", "FROM a\nENV OMPI_MCA_btl_tcp_if_include=eth0\nFROM b\nRUN " + exclude, ""},

		// What only a run would show.
		{"a.sh", "export OMPI_MCA_btl_tcp_links=$N OMPI_MCA_pml=$(cat f) OMPI_MCA_btl=${B:-x}\nmpirun --map-by $M $FLAGS a.out\n", ""},
		{"a.sh", "N=1.5\nfor N in 1 2; do mpirun --mca btl_tcp_links $N a.out; done\n", ""},
		{"a.sh", "N=1.5\nf() { N=2; }\nf\nmpirun --mca btl_tcp_links $N a.out\n", ""},
		{"a.sh", "export OMPI_MCA_btl_tcp_link=$N\n", "1w"},
		{"a.sh", "f() { mpirun --mca pml x a.out; }\na || exit\nmpirun --mca pml y a.out\nexit\nmpirun --mca pml z a.out\n", "3e 1w 5w"},
		{"a.sh", "export " + bad + "\nif a; then OMPI_MCA_btl_tcp_links=2; fi\nmpirun a.out\n", "1w"},
		{"a.sh", "if a; then export " + bad + "; fi\n", "1w"},
		{"a.sh", "echo mpirun --mca pml x # " + bad + "\nmpirun a.out --map-by x\nmpiexec -ppn 2 -bind-to x a.out\n", ""},
		{"a.sh", include + "for v in $ALL; do unset $v; done\n" + exclude, ""},
		{"a.sh", include + "F=/etc/openmpi-mca-params.conf\necho btl_tcp_if_exclude=lo >$F\nmpirun a.out\n", "1e"},
		{"a.sh", include + "F=/etc/openmpi-mca-params.conf\necho btl_tcp_if_exclude=lo >$F\nrm $F\nmpirun a.out\n", ""},
		{"a.sh", include + "F=/etc/openmpi-mca-params.conf\necho btl_tcp_if_exclude=lo >$F\nsudo sed -i /btl/d $F\nmpirun a.out\n", ""},

		// Templates.
		{"a.sh.in", "export OMPI_MCA_pml=@PML@\nmpirun --map-by __MAP__ --mca btl_tcp_links %N% a.out\necho pml=@PML@ >mca-params.conf\n", ""},
		{"a.lua", "setenv(\"OMPI_MCA_pml\", \"@PML@\")\n", ""},

		// Another MPI's launcher.
		{"a.sh", "module load gcc intel-mpi/2021\nmpirun --bind-to user:0 a.out\nmpirun --mca pml x a.out\n", "3e"},
		{"a.sh", "/opt/mpich/bin/mpiexec --bind-to user:0 a.out\n", ""},
		{"a.sh", "module load mpich\nmodule swap mpich openmpi\nmpirun --bind-to user:0 a.out\n", "3e"},
		{"a.sh", "ml mpich\nmodule unload mpich\nmpirun --bind-to user:0 a.out\n", "3e"},

		// Settings for both versions.
		{"a.sh", "export OMPI_MCA_rmaps_base_oversubscribe=1\n", "1w"},
		{"a.sh", "export " + forFour + "\nif a; then export " + forFive + "; fi\nmpirun a.out\n", ""},
		{"Dockerfile", "FROM a\nRUN export " + forFour + " " + forFive + " && make check\n", ""},

		// Silence, and files that cannot be read.
		{"a.sh", "export " + bad + " # mca:ignore\n# mca:ignore\nmpirun \\\n --mca pml x a.out\nmpirun --mca pml y a.out\n", "5e"},
		{"a.sh", "export " + bad + "\nif then\nfi fi\n", "2w"},
		{"a.sh", strings.Repeat("{ ", 40) + "a" + strings.Repeat("; }", 40), "0e"},
		{"a.sh", strings.Repeat("(", 1<<20), "0e"},
		{"a.sh", strings.Repeat("export OMPI_MCA_pml=ob1\n", 10_001), "0e"},
		{"a.sh", "A=x\n" + strings.Repeat("A=$A$A\n", 100) + "mpirun --mca pml $A a.out\n", ""},
	} {
		if got, problems := checkScript(t, c, test.name, test.text); got != test.want {
			t.Errorf("%s %.200q: got %q, want %q: %.500v", test.name, test.text, got, test.want, problems)
		}
	}
}

func TestAdviceOnASpellingRepeatsNoWrongPolicy(t *testing.T) {
	_, problems := checkScript(t, catalogOf(t, inventedDump(t)), "a.sh", "mpirun -rank-by core a.out\n")
	if len(problems) != 2 || strings.Contains(fmt.Sprint(problems), "write --rank-by core") {
		t.Errorf("got %v", problems)
	}
}

func TestNothingInAScriptIsRun(t *testing.T) {
	mark := filepath.Join(t.TempDir(), "mark.conf")
	checkScript(t, catalogOf(t, inventedDump(t)), "a.sh", fmt.Sprintf("export OMPI_MCA_pml=$(touch %[1]s)`touch %[1]s`\necho a > %[1]s\n", mark))
	if _, err := os.Stat(mark); err == nil {
		t.Error("the script has made a file")
	}
}

func FuzzScript(f *testing.F) {
	c := catalogOf(f, inventedDump(f))
	f.Add("FROM a\nRUN <<E\nF=(--mca a); mpirun \"${F[@]}\" b : c | tee a.conf\nE\nCOPY <<E a.conf\nE")
	f.Add("cat <<E >a.conf\nE\nset -o\nprintf '%s\\n' a=b >>mca-params.conf\nsetenv(\"OMPI_MCA_pml\", 1)\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"a.sh", "a.zsh", "a.csh", "a.lua", "a.tcl", "Dockerfile"} {
			_, problems := checkScript(t, c, name, text)
			for _, p := range problems {
				if strings.ContainsAny(p.Message, "\x00\x1b\n") || p.Source.Line > strings.Count(text, "\n")+2 {
					t.Errorf("%s: %q at line %d", name, p.Message, p.Source.Line)
				}
			}
		}
	})
}

func BenchmarkScript(b *testing.B) {
	c := catalogOf(b, inventedDump(b))
	for _, lines := range []int{1000, 10_000} {
		var text strings.Builder
		for i := range lines / 5 {
			fmt.Fprintf(&text, "V%[1]d=%[1]d\nexport OMPI_MCA_btl_tcp_links=$V%[1]d OMPI_MCA_site_%[2]d=1\nif [ -f a ]; then\n"+
				"mpirun -n 4 --mca btl_tcp_eager_limit %[1]d.5k --map-by core a.out > out.%[1]d\nfi\n", i, i%20)
		}
		b.Run(fmt.Sprint(lines), func(b *testing.B) {
			for b.Loop() {
				checkScript(b, c, "a.sh", text.String())
			}
		})
	}
}
