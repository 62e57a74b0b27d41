// Package scalar reads numbers, switches and lists as people type them.
//
// The text may be a secret, so no error repeats it, except two that callers can tell apart:
// [LeadingZeroError] and [AmbiguousError].
package scalar

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

var (
	// ErrSyntax says that the text is not of the type at all.
	ErrSyntax = errors.New("is not valid")
	// ErrRange says that the number does not fit its type.
	ErrRange = errors.New("is out of range")
	// ErrFraction says that a whole number was needed.
	ErrFraction = errors.New("is not a whole number")
)

// LeadingZeroError reports digits that C reads as octal and people read as decimal.
type LeadingZeroError struct{ Sign, Digits, Unit string }

func (e *LeadingZeroError) Error() string {
	text := fmt.Sprintf("is ambiguous with its leading zero: write %s%s%s for decimal", e.Sign, e.Digits, e.Unit)
	if !strings.ContainsAny(e.Digits, "89") {
		text += fmt.Sprintf(" or %s0o%s%s for octal", e.Sign, e.Digits, e.Unit)
	}
	return text
}

// An AmbiguousError says what to write for each meaning of a text that has two.
type AmbiguousError string

func (e AmbiguousError) Error() string { return "is ambiguous: " + string(e) }

// hasThousandsPoint reports whether half the world would read a number, such as 10.000, in thousands.
func hasThousandsPoint(text string) bool {
	before, after, _ := strings.Cut(strings.TrimLeft(text, "+-"), ".")
	return len(before) <= 3 && len(after) == 3 && isDecimal(before) && isDecimal(after) && before[0] != '0'
}

// hasOctalZero reports whether a leading zero makes YAML read another number than people may: 017, but not 07 or 09.
func hasOctalZero(text string) bool {
	text = strings.TrimLeft(text, "+-")
	n, err := strconv.ParseUint(text, 8, 64)
	return err == nil && n > 7 && text[0] == '0'
}

// longestNumber keeps arbitrary-precision arithmetic away from huge texts.
const longestNumber = 100

var numberSyntax = sync.OnceValue(func() *regexp.Regexp {
	const digits = `\d+(?:_\d+)*`
	return regexp.MustCompile(`^([+-]?)(0x[\da-f]+(?:_[\da-f]+)*|0o[0-7]+|0b[01]+|` +
		`(?:` + digits + `(?:\.\d+)?|\.\d+)(?:e[+-]?\d\d?)?)[\s\p{Zs}]*([kmgt]i?b?|b|)$`)
})

// number reads a C or Go literal with an optional binary unit, exactly.
func number(text string) (value *big.Rat, scaled bool, err error) {
	if len(text) > longestNumber {
		return nil, false, ErrSyntax
	}
	match := numberSyntax().FindStringSubmatch(strings.ToLower(Clean(text)))
	if match == nil {
		return nil, false, ErrSyntax
	}
	sign, digits, unit := match[1], strings.ReplaceAll(match[2], "_", ""), match[3]
	if trimmed := strings.TrimLeft(digits, "0"); trimmed != digits && trimmed != "" && isDecimal(digits) {
		return nil, false, &LeadingZeroError{sign, trimmed, unit}
	}
	scaled = unit != "" && unit != "b"
	if !scaled && hasThousandsPoint(digits) {
		advice := "write " + sign + strings.Replace(digits, ".", "", 1)
		if whole, ok := strings.CutSuffix(digits, ".000"); ok {
			advice += " or " + sign + whole
		}
		return nil, false, AmbiguousError(advice + ", without the point")
	}
	value, ok := new(big.Rat).SetString(sign + digits)
	if !ok {
		return nil, false, ErrSyntax
	}
	if scaled {
		value.Mul(value, big.NewRat(1<<(10*(1+strings.IndexByte("kmgt", unit[0]))), 1))
	}
	return value, scaled, nil
}

func isDecimal(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

func whole(text string) (*big.Int, error) {
	value, _, err := number(text)
	if err != nil {
		return nil, err
	}
	if !value.IsInt() {
		return nil, ErrFraction
	}
	return value.Num(), nil
}

// Int reads a signed whole number such as -1, 0x100 or 4k.
func Int(text string) (int64, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && (n == 0 || text[0] > '0') {
		return n, nil
	}
	n, err := whole(text)
	if err != nil {
		return 0, err
	}
	if !n.IsInt64() {
		return 0, ErrRange
	}
	return n.Int64(), nil
}

// Uint is [Int] for numbers without a sign.
func Uint(text string) (uint64, error) {
	n, err := whole(text)
	if err != nil {
		return 0, err
	}
	if !n.IsUint64() {
		return 0, ErrRange
	}
	return n.Uint64(), nil
}

// Bytes reads a size. One such as 1.1g is rounded down to whole bytes, but never to none.
func Bytes(text string) (int64, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && text[0] > '0' {
		return n, nil
	}
	value, scaled, err := number(text)
	if err != nil {
		return 0, err
	}
	n := new(big.Int).Quo(value.Num(), value.Denom())
	switch {
	case value.Sign() < 0 || !n.IsInt64():
		return 0, ErrRange
	case !value.IsInt() && (!scaled || n.Sign() == 0):
		return 0, ErrFraction
	}
	return n.Int64(), nil
}
