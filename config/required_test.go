package config_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/mca/mca/config"
)

func TestAnEmptyValueDoesNotSatisfyRequired(t *testing.T) {
	text := config.New("need", "", "").Secret().Required()
	for param, empties := range map[config.Descriptor][]string{
		text: {"", "  "},
		config.New("need", []string{}, "").Required():       {"", "[]"},
		config.New("need", map[string]int{}, "").Required(): {"{}"},
	} {
		for _, empty := range empties {
			expect(t, loadText(t, param, empty), "", "|error|APP_need|need is required, and is empty")
		}
	}
	expect(t, load(t, params{text}, file(t, "a.toml", "need = 'x'"), env("APP_need=")), "", "|error|is empty")
	expect(t, load(t, params{text}, file(t, "a.toml", "need = ''"), env("APP_need=x")), "need", "***")
	expect(t, loadText(t, config.New("need", 1, "").Required(), "0"), "need", "0")
}

func TestAMissingValueIsAskedForInTheFileThatSuitsIt(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.Mkdir("secrets", 0o700))
	declared := params{config.New("host", "", "").Required(), config.New("key", "", "").Required().Secret()}
	report := load(t, declared, config.File(save(t, "etc.toml", "#")), config.File("absent.toml").Optional(), config.Dir("secrets"))
	says(t, problems(report), "set host in etc.toml", "set the file "+filepath.Join("secrets", "key"))
}
