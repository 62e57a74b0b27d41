package conffile

import (
	"fmt"
	"maps"
	"slices"

	"github.com/knadh/koanf/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mca/mca/config/internal/limit"
)

// Parser returns a koanf parser for the syntax. It does not block, is safe for
// concurrent use, and returns nothing else with an error.
//
// Unmarshal takes UTF-8, or UTF-16 with a byte order mark. It gives a flat map from
// name to string, in which the last of a repeated name wins and -x has no part.
// The first line that cannot be read is the error.
//
// Marshal takes a flat map of strings, booleans and numbers, and writes it sorted by
// name. It adds quotes, which Open MPI would keep, only where a value needs them, and
// refuses what Unmarshal would not read back as the same text.
func Parser() koanf.Parser { return parser{} }

type parser struct{}

func (parser) Unmarshal(data []byte) (map[string]any, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("decoding the text: %w", err)
	}
	settings := map[string]any{}
	for t := range Lex(text) {
		switch t.Kind {
		case Invalid:
			return nil, fmt.Errorf("line %d: %w", t.Line, t.Err)
		case Setting, Option:
			settings[t.Name] = t.Value
		case Export, Comment:
		}
	}
	return settings, nil
}

func (parser) Marshal(settings map[string]any) ([]byte, error) {
	if len(settings) > limit.Settings {
		return nil, limit.ErrSettings
	}
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		line, err := settingLine(name, settings[name])
		if err != nil {
			return nil, fmt.Errorf("setting %.80q: %w", name, err)
		}
		text = append(text, line...)
	}
	return text, nil
}

// settingLine returns the plainest line that reads back as the given setting.
func settingLine(name string, value any) ([]byte, error) {
	if _, rest := cutName(name); name == "" || rest != "" || name[0] == '-' {
		return nil, errName
	}
	switch value.(type) {
	case string, bool, int, int8, int16, int32, int64, uint, uint8, uint16, uint32, uint64, float32, float64:
	default:
		return nil, fmt.Errorf("cannot write a %T; give a string, a boolean or a number", value)
	}
	text := fmt.Sprint(value)
	if err := checkValue(text); err != nil {
		return nil, err
	}
	if text == "" {
		return []byte(name + " =\n"), nil
	}
	for _, quote := range [...]string{"", `"`, `'`} {
		line := []byte(name + " = " + quote + text + quote + "\n")
		for t := range Lex(line) {
			if t.Kind == Setting && t.Line == 1 && t.Value == text {
				return line, nil
			}
		}
	}
	return nil, errUnwritable
}
