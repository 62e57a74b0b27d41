// Package limit states how much a settings file may hold.
package limit

import "errors"

const (
	// FileBytes is the size of the largest file.
	FileBytes = 8 << 20
	// Settings is the most settings in one file. A TOML file may have as many tables besides.
	Settings = 10_000
	// Depth is the deepest nesting of tables, dotted key parts and arrays.
	Depth = 32
	// ValueBytes is the size of the largest value.
	ValueBytes = 64 << 10
)

// Each error names the limit that was passed.
var (
	ErrSettings = errors.New("more than the limit of 10,000 settings")
	ErrDepth    = errors.New("nesting deeper than the limit of 32 levels")
	ErrValue    = errors.New("a value longer than the limit of 64 KiB")
)

// Check holds a value of any parser or provider to the limits on its texts and its nesting.
func Check(value any) error { return check(value, 0) }

func check(value any, depth int) error {
	if depth > Depth {
		return ErrDepth
	}
	switch value := value.(type) {
	case string:
		if len(value) > ValueBytes {
			return ErrValue
		}
	case []any:
		for _, item := range value {
			if err := check(item, depth+1); err != nil {
				return err
			}
		}
	case map[string]any:
		for _, item := range value {
			if err := check(item, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}
