// Package conffile reads and writes Open MPI's parameter and tune files.
//
//	# a comment, as are // this and /* this */
//	btl = self,tcp
//	--mca pml ob1 -x LD_LIBRARY_PATH
//
// Open MPI makes quotes, trailing comments and carriage returns part of a value.
// This package leaves them out, and refuses a line that could mean two things.
// There are no escapes, continuation lines or sections.
package conffile

import (
	"fmt"
	"maps"
	"slices"

	"github.com/knadh/koanf/v2"

	"github.com/mca/mca/internal/settings/conflex"
	"github.com/mca/mca/internal/settings/limit"
	"github.com/mca/mca/internal/settings/scalar"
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
	text, err := scalar.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("decoding the text: %w", err)
	}
	settings := map[string]any{}
	for t := range conflex.Lex(text) {
		switch t.Kind {
		case conflex.Invalid:
			return nil, fmt.Errorf("line %d: %w", t.Line, t.Err)
		case conflex.Setting, conflex.Option:
			settings[t.Name] = t.Value
		case conflex.Export, conflex.Comment:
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

func settingLine(name string, value any) ([]byte, error) {
	switch value.(type) {
	case string, bool, int, int8, int16, int32, int64, uint, uint8, uint16, uint32, uint64, float32, float64:
		return conflex.Line(name, fmt.Sprint(value))
	}
	return nil, fmt.Errorf("cannot write a %T; give a string, a boolean or a number", value)
}
