package config_test

import (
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
