package codec

import (
	"bytes"
	"math"
	"os"
	"reflect"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"github.com/mca/mca/internal/settings/scalar"
)

const (
	errLostDigits = DiscreetRefusal("was read as a number, which can lose digits: put it in quotes")
	errRespelt    = DiscreetRefusal("was not read as text, which can change its spelling: put it in quotes")
	errNotText    = DiscreetRefusal("has bytes that are not UTF-8: save text as UTF-8, and declare binary data as []byte")
	errByteList   = DiscreetRefusal("is ambiguous as bytes: write numbers in brackets, as in [1,2,3], and put such text in a file of a Dir source")
)

// exactText returns a value as it was written. It refuses a fraction, since the parser may have
// turned version 1.10 into 1.1. To a JSON parser, whole numbers are floats too.
func exactText(raw any) (string, error) {
	if x, isFloat := scalar.Parsed(raw).(float64); isFloat && (x != math.Trunc(x) || math.Abs(x) >= 1<<53) {
		return "", errLostDigits
	}
	if literal, ok := raw.(scalar.Literal); ok && literal.Unsure {
		return "", errRespelt
	}
	return scalar.Text(raw)
}

// verbatim is exactText for the types that keep text as it is.
func verbatim(raw any) (string, error) {
	switch raw.(type) {
	case time.Time, toml.LocalDateTime: // YAML's 2024-01-02 would come back as 2024-01-02T00:00:00Z
		return "", Refusal("was read as a time, which changes its spelling: put it in quotes")
	}
	return exactText(raw)
}

func parseString(raw any, into reflect.Value) error {
	text, err := verbatim(raw)
	if !utf8.ValidString(text) {
		return errNotText
	}
	into.SetString(text)
	return err
}

// bytesCodec takes bytes or text as they are. Go cannot tell []byte from []uint8, so it also takes an
// array of numbers, which is how it prints what is not text.
func bytesCodec() *Codec {
	numbers := List(singleCodec(reflect.TypeFor[byte]()))
	readsAsNumbers := func(text string) bool {
		return strings.ContainsAny(text, ",[") && numbers.Parse(text, reflect.New(reflect.TypeFor[[]byte]()).Elem()) == nil
	}
	parse := func(raw any, into reflect.Value) error {
		if data, ok := raw.([]byte); ok {
			into.SetBytes(bytes.Clone(data))
			return nil
		}
		if reflect.ValueOf(raw).Kind() == reflect.Slice {
			return numbers.Parse(raw, into)
		}
		text, err := verbatim(raw)
		switch {
		case !readsAsNumbers(text):
			into.SetBytes([]byte(text))
			return err
		case strings.Contains(text, "["):
			return numbers.Parse(text, into)
		}
		return errByteList
	}
	format := func(v reflect.Value) string {
		text := string(v.Bytes())
		if !IsText(text) || strings.HasSuffix(text, "\r") || readsAsNumbers(text) {
			return "[" + numbers.Format(v) + "]"
		}
		return text
	}
	return &Codec{Name: BytesType, Accepts: "text, or an array of numbers from 0 to 255", Parse: parse, Format: format}
}

// IsText reports whether text is UTF-8, with no control characters but blanks and line breaks.
func IsText(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		return r == utf8.RuneError || unicode.IsControl(r) && !strings.ContainsRune("\t\r\n", r)
	})
}

// ExpandHomes applies expandHome to a string, or to each of a list of them.
func ExpandHomes(c *Codec, v reflect.Value) error {
	v = reflect.Indirect(v)
	if !v.IsValid() {
		return nil
	}
	if c.Name == "string" {
		expanded, err := ExpandHome(v.String())
		v.SetString(expanded)
		return err
	}
	for i := 0; c.Item != nil && i < v.Len(); i++ {
		if err := ExpandHomes(c.Item, v.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

// ExpandHome replaces ~/ at the start of a path, or of one in a search path, as Open MPI does.
// It stops at a part that may name a host, as in git@a.example:~/repo.git.
func ExpandHome(text string) (string, error) {
	if !strings.Contains(text, "~/") {
		return text, nil
	}
	parts := strings.Split(text, ":")
	for i, part := range parts {
		if strings.HasPrefix(part, "~/") {
			home, err := os.UserHomeDir()
			if err != nil {
				return "", Refusal("has a ~/, but " + err.Error())
			}
			parts[i] = home + part[1:]
		}
		// As for scp, a host has no slash in it.
		lastWord := part[strings.LastIndexAny(part, " \t,")+1:]
		if !strings.Contains(lastWord, "/") && strings.Trim(lastWord, ".") != "" {
			break
		}
	}
	return strings.Join(parts, ":"), nil
}
