package openmpi

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/internal/openmpi"
)

// A generator writes settings as people do, mistakes included.
type generator struct {
	*rand.Rand
	params []config.Setting
}

// plainPrefixes start the names of parameters that keep the value that they are given. Many
// components adjust theirs, or give up on a wrong one.
var plainPrefixes = strings.Fields(`btl_vader_max_inline_send btl_sm_max_inline_send btl_sm_fbox_ btl_vader_fbox_ hook_comm_method_display
	btl_tcp_links btl_tcp_free_list btl_tcp_sndbuf btl_tcp_if_include btl_tcp_use_nagle coll_tuned_ coll_sync_ coll_libnbc_
	io_ompio_ mpi_leave_pinned mpi_show_ mpi_yield mpi_add_procs mpi_ft_detector_timeout osc_sm_ pml_ob1_ sharedfp_sm_ vprotocol_pessimist_`)

// adjusted matches those among them that change another's value, or are changed.
var adjusted = regexp.MustCompile(`_init_|_count$|_max_requests$|_pinned_pipeline$`)

func newGenerator(in *installation, seed uint64) *generator {
	all := in.catalog.Load(in.t.Context(), openmpi.Options{Environ: in.environ()}).Settings()
	return &generator{rand.New(rand.NewPCG(seed, 6)), slices.DeleteFunc(all, func(s config.Setting) bool {
		return !slices.ContainsFunc(plainPrefixes, func(prefix string) bool { return strings.HasPrefix(s.Name, prefix) }) ||
			adjusted.MatchString(s.Name)
	})}
}

func (g *generator) pick(options ...string) string { return options[g.IntN(len(options))] }

func (g *generator) number() string {
	digits := g.pick("0", "1", "2", "7", "64", "089", "0100", "4096", "2147483647", "2147483648", "4294967296",
		"17179869184", "18446744073709551615", "99999999999999999999", "0x20", "0X1f", "0b11", "1_000", "2.9", "1.5", "1e6", "1,5")
	return g.pick("", "", "", "", "-", "+", " ") + digits + g.pick("", "", "", "", "k", "M", "g", "t", " k", "KiB", "kfoo", "abc", " ")
}

func (g *generator) value(s config.Setting) string {
	words := []string{"true", "TRUE", "t", "yes", "on", "enabled", "false", "No", "f", "disabled", "auto", "AUTO", "lots", "0", "1", "-1"}
	switch roll := g.IntN(10); {
	case s.Type == "string":
		return g.pick("eth0", "a b", "a=b", "a,b", "eth0:1", "~/x:~/y", "it's", `"q"`, "$HOME", "a, b", "", "http://h/#x", "é")
	case s.Type == "float":
		return g.pick("0.5", "1e-3", "1,5", "2k", "0x10", "word", "-3", ".25")
	case roll < 4 && len(s.Choices) > 0:
		choice := s.Choices[g.IntN(len(s.Choices))]
		value := g.pick(choice.Name, strings.ToUpper(choice.Name), choice.Number)
		if s.Type == "flags" && roll < 2 {
			value += g.pick(",", ", ") + s.Choices[0].Name
		}
		return value
	case roll < 6:
		return g.pick(words...)
	case roll == 6:
		return ""
	}
	return g.number()
}

// key returns one of a parameter's names, at times with its project in front.
func (g *generator) key(s config.Setting) string {
	key := g.pick(slices.Concat([]string{s.Name, s.Name}, s.Synonyms, s.Deprecated)...)
	return g.pick("", "", "", "", "", "opal_", "ompi_") + key
}

func (g *generator) setting() (key, value string) {
	s := g.params[g.IntN(len(g.params))]
	// The few with several names have the most to show.
	for range 4 {
		if other := g.params[g.IntN(len(g.params))]; len(other.Synonyms)+len(other.Deprecated) > 0 {
			s = other
		}
	}
	return g.key(s), g.value(s)
}

func (g *generator) variables(n int) []string {
	var pairs []string
	for range n {
		key, value := g.setting()
		if !slices.ContainsFunc(pairs, func(pair string) bool { return strings.HasPrefix(pair, "OMPI_MCA_"+key+"=") }) {
			pairs = append(pairs, "OMPI_MCA_"+key+"="+value)
		}
	}
	return pairs
}

func (g *generator) file(lines int) string {
	var text strings.Builder
	text.WriteString(g.pick("", "", "\ufeff"))
	for range lines {
		key, value := g.setting()
		if strings.Contains(key, "ft_detector") {
			// An empty double crashes Open MPI.
			fmt.Fprintf(&text, "%s = %s1\n", key, value)
			continue
		}
		form := g.pick("%s = %s", "%s = %s", "%s = %s", "%s=%s", "\t%s \t=  %s  ", "%s = %s # why", "%s = %s /* why */", `%s = "%s"`, "%s = %s\r",
			"# %s = %s", "// %s = %s", "/* a\n%s = %s\n*/", "/* a */ %s = %s", "; %s = %s", "%s: %s", "%s %s", "export %s=%s", "[a] b c %s = %s", "\r\n%s = %s",
			"--mca %s %s", "-mca %s %s # why", `--mca %s "%s" `, `--mca %s '%s'`, "-x A=1 --mca %s %s -x B",
			`--mca %s "%s" --mca pml_ob1_priority "3" `)
		fmt.Fprintf(&text, form+"\n", key, value)
	}
	return text.String() + g.pick("", "pml_ob1_free_list_inc = 5", "# pml_ob1_free_list_inc = 6", "/* open\npml_ob1_free_list_inc = 7\n")
}
