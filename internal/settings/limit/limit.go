// Package limit states how much a settings file may hold.
package limit

import (
	"errors"
	"fmt"
	"reflect"
)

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
	ErrFile     = errors.New("larger than the limit of 8 MiB")
	ErrSettings = errors.New("more than the limit of 10,000 settings")
	ErrDepth    = errors.New("nesting deeper than the limit of 32 levels")
	ErrValue    = errors.New("a value longer than the limit of 64 KiB")
)

// Check holds a value of any parser or provider to the limits. A list is as long as its items
// with commas between them. A table has no length, but each value in it counts as a setting.
func Check(value any) error {
	switch value := value.(type) {
	case nil, bool, int64, float64:
		return nil
	case string:
		return checkLength(len(value))
	}
	_, err := new(counter).length(reflect.ValueOf(value), 0)
	return err
}

func checkLength(n int) error {
	if n > ValueBytes {
		return ErrValue
	}
	return nil
}

type counter struct{ settings int }

func (c *counter) length(v reflect.Value, depth int) (n int, err error) {
	switch kind := v.Kind(); {
	case depth > Depth:
		return 0, ErrDepth
	case kind == reflect.Invalid:
	case kind == reflect.Interface:
		return c.length(v.Elem(), depth)
	case kind == reflect.Map:
		return 0, c.checkTable(v, depth)
	case kind == reflect.String, kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		n = v.Len()
	case kind == reflect.Slice, kind == reflect.Array:
		n = max(v.Len()-1, 0)
		for i := 0; i < v.Len() && n <= ValueBytes && err == nil; i++ {
			var item int
			item, err = c.length(v.Index(i), depth+1)
			n += item
		}
	default:
		n = len(fmt.Sprint(v))
	}
	if err != nil {
		return 0, err
	}
	return n, checkLength(n)
}

func (c *counter) checkTable(table reflect.Value, depth int) error {
	for _, item := range table.Seq2() {
		before := c.settings
		if _, err := c.length(item, depth+1); err != nil {
			return err
		}
		if item.Kind() == reflect.Interface {
			item = item.Elem()
		}
		if item.Kind() != reflect.Map && c.settings == before {
			c.settings++
		}
		if c.settings > Settings {
			return ErrSettings
		}
	}
	return nil
}
