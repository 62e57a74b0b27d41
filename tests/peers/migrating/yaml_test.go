package migrating_test

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/knadh/koanf/parsers/yaml"

	"github.com/mca/mca/config"
)

func TestTheTypesOfRealYAML(t *testing.T) {
	type release struct {
		Name string
		Day  time.Time
	}
	text, number := config.New("v", "", ""), config.New("v", 0, "")
	for _, c := range []struct {
		param                config.Descriptor
		yaml, value, problem string
	}{
		{text, `v: "1.10"`, "1.10", ""},
		{text, `v: 1.10`, "", "put it in quotes"},
		{text, `v: 2024-01-02`, "", "put it in quotes"},
		{text, `v: "2024-01-02"`, "2024-01-02", ""},
		{text, `v: 5432`, "5432", ""},
		{text, `v: 0123`, "0123", ""},
		{text, `v: +15550100`, "+15550100", ""},
		{text, `v: no`, "no", ""},
		{text, `v: ~`, "", "has no value"},
		{number, `v: 1e3`, "1000", ""},
		{number, `v: 0644`, "0", "0o644 for octal"},
		{number, `v: 07`, "7", ""},
		{number, `v: 09`, "9", ""},
		{number, `v: 10.000`, "0", "write 10000 or 10"},
		{config.New("v", fs.FileMode(0), ""), `v: 0644`, "0o644", ""},
		{number, `v: 18446744073709551615`, "0", "out of range"},
		{config.New("v", false, ""), `v: yes`, "true", ""},
		{config.New("v", time.Time{}, ""), `v: 2024-01-02`, "2024-01-02T00:00:00Z", ""},
		{config.New("v", []string{"a"}, ""), `v: []`, "", ""},
		{config.New("v", []string{}, ""), `v: [a, 2024-01-02]`, "", "put it in quotes"},
		{config.New("v", map[int]string{}, ""), `v: {404: gone}`, `{"404":"gone"}`, ""},
		{config.New("v", map[string]int{}, ""), `v: {404: 1, X-Y.z: 2}`, `{"404":1,"X-Y.z":2}`, ""},
		{config.New("v", [][]map[int]int{}, ""), `v: [[{1: 2}]]`, `[[{"1":2}]]`, ""},
		{config.New("v_a", 7, ""), "v:\n  # a: 1", "7", ""},
		{config.New("v", map[string]int{}, ""), "v:\n  # a: 1", "{}", "has no value"},
		{config.New("v_404", "", ""), `v: {404: gone}`, "gone", ""},
		{config.New("v", release{}, ""), `v: {name: a, day: 2024-01-02}`, `{"day":"2024-01-02T00:00:00Z","name":"a"}`, ""},
		{config.New("v", []release{}, ""), `v: [{name: 2024-01-02}]`, `[]`, "put it in quotes"},
		{config.New("v_a", 0, ""), "base: &b {a: 1}\nv: {<<: *b}", "1", "warning: unknown setting base_a"},
		{number, "a: 1\nb: 2\n\tv: 3", "0", "config.yaml:2: error"},
		{number, "v: 1\nv: 2", "0", "config.yaml:2: error"},
		{number, "\nv: x", "0", `config.yaml: error: v = "x"`},
	} {
		report := config.Load(t.Context(), config.Options{
			Params:  []config.Descriptor{c.param},
			Sources: []config.Source{config.File(yamlFile(t, c.yaml)).Parser(yaml.Parser())},
		})
		setting, err := report.Snapshot.Lookup(c.param.Name())
		must(t, err)
		problems := fmt.Sprint(report.Problems)
		if setting.Value != c.value || !strings.Contains(problems, c.problem) || c.problem == "" && len(report.Problems) > 0 {
			t.Errorf("%q gave %q and %s, want %q and %q", c.yaml, setting.Value, problems, c.value, c.problem)
		}
	}
}
