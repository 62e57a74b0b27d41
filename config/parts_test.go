package config_test

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/mca/mca/config"
)

type backend struct {
	Host   string `config:"required"`
	Weight int    `max:"10"`
	Mode   string `choices:"fast,safe"`
}

func (b backend) Validate() error {
	if b.Host == "localhost" {
		return errors.New("is this machine")
	}
	return nil
}

func TestTagsAndValidateCountInsideMapsListsAndPointers(t *testing.T) {
	bound := config.Bind("", struct {
		Pool    map[string]backend
		Spares  []backend
		Primary *backend
	}{})
	for text, want := range map[string]string{
		"[pool.a]\nweight = 1":                "a.host is required",
		"[[spares]]\nhost = 'h'\nweight = 11": "0.weight is not valid",
		"[primary]\nhost = 'h'\nmode = 'x'":   "mode is not valid",
		"[pool.a]\nhost = 'localhost'":        "a: is this machine",
	} {
		says(t, problems(load(t, bound.Params(), file(t, "a.toml", text))), "error", want)
	}
	equal(t, problems(load(t, bound.Params(), file(t, "a.toml", "[pool.a]\nhost = 'h'\nmode = 'safe'"))), "")
}

func TestAKeyThatEndsInFileIsAKeyOfAPlainMap(t *testing.T) {
	path := save(t, filepath.Join(t.TempDir(), "value"), secret)
	labels := config.New("labels", map[string]string{}, "")
	equal(t, labels.Get(load(t, params{labels}, env("APP_LABELS_LOG_FILE="+path)).Snapshot)["log_file"], path)
	tokens := config.New("tokens", map[string]string{}, "").Secret()
	equal(t, tokens.Get(load(t, params{tokens}, env("APP_TOKENS_LOG_FILE="+path)).Snapshot)["log"], secret)
}

func TestTwoSpellingsOfOnePartAreAnError(t *testing.T) {
	labels := config.New("labels", map[string]string{}, "")
	says(t, problems(load(t, params{labels}, env("APP_LABELS_TEAM=a", "APP_LABELS__TEAM=b"))), "error", "APP_LABELS_")
}

func TestSetOfAWholeMapReplacesItsParts(t *testing.T) {
	labels := config.New("labels", map[string]string{}, "")
	s := open(t, config.Options{Params: params{labels}, Sources: sources{}})
	must(t, s.Set(t.Context(), "labels.Team", "core"))
	equal(t, lookup(t, s.Snapshot(), "labels").Value, `{"Team":"core"}`)
	must(t, s.Set(t.Context(), "labels", "tier=1"))
	equal(t, lookup(t, s.Snapshot(), "labels").Value, `{"tier":"1"}`)
}

func TestAPartInAFolderKeepsItsLastValue(t *testing.T) {
	folder := t.TempDir()
	labels := config.New("labels", map[string]string{}, "")
	save(t, filepath.Join(folder, "labels_team"), "core")
	s := open(t, config.Options{Params: params{labels}, Sources: sources{config.Dir(folder)}})
	save(t, filepath.Join(folder, "labels_team"), "")
	must(t, s.Reload(t.Context()))
	equal(t, labels.Get(s.Snapshot())["team"], "core")
}

func TestSkipEmptySkipsTheEmptyKeysOfATable(t *testing.T) {
	labels := config.New("labels", map[string]string{"team": "core"}, "").Merge()
	r := load(t, params{labels}, file(t, "a.toml", "labels = {team = '', tier = '1'}").SkipEmpty())
	expect(t, r, "labels", `{"team":"core","tier":"1"}`)
}

func TestAKeyGivenInPlaceOfItsPathIsNotShown(t *testing.T) {
	key := config.New("key", config.Content{}, "")
	pem := "-----BEGIN KEY-----\n" + secret + "\n-----END KEY-----\n"
	r := load(t, params{key}, env("APP_KEY="+pem))
	says(t, problems(r), "error", "want the path of a file")
	conceals(t, r.Problems, r.Snapshot.Settings())

	folder := t.TempDir()
	save(t, filepath.Join(folder, "key"), pem)
	r = load(t, params{key}, config.Dir(folder))
	equal(t, string(key.Get(r.Snapshot).Bytes), pem)
	conceals(t, r.Problems, r.Snapshot.Settings())
}

func TestDotEnvEscapesAndVariables(t *testing.T) {
	t.Setenv("DOTENV_TEST_HOST", "it's")
	text := config.New("text", "", "")
	for line, want := range map[string]string{
		`APP_TEXT="a\tb"`:                   "a\tb",
		`APP_TEXT="C:\data"`:                `C:\data`,
		`APP_TEXT='a\n$B'`:                  `a\n$B`,
		`APP_TEXT=pa$word`:                  "pa$word",
		`APP_TEXT=${DOTENV_TEST_HOST}`:      "it's",
		`APP_TEXT=${DOTENV_TEST_UNSET:-x}`:  "x",
		"lower=1\nAPP_TEXT=${lower}":        "1",
		"APP_TEXT= # nothing but a comment": "",
	} {
		r := load(t, params{text}, config.DotEnv("APP_", save(t, filepath.Join(t.TempDir(), ".env"), line)))
		equal(t, problems(r), "")
		equal(t, text.Get(r.Snapshot), want)
	}
}
