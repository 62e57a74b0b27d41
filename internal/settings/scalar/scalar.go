package scalar

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Clean drops the blanks and one pair of quotes around text.
func Clean(text string) string {
	text = strings.TrimSpace(text)
	if n := len(text); n >= 2 && (text[0] == '"' || text[0] == '\'') && strings.IndexByte(text[1:], text[0]) == n-2 {
		return strings.TrimSpace(text[1 : n-1])
	}
	return text
}

var (
	onWords  = []string{"true", "t", "yes", "y", "on", "enabled", "enable"}
	offWords = []string{"false", "f", "no", "n", "off", "disabled", "disable"}
)

// Bool reads a switch: a word in any case, or a decimal number, of which only 0 is off.
func Bool(text string) (bool, error) {
	text = strings.ToLower(Clean(text))
	if on := slices.Contains(onWords, text); on || slices.Contains(offWords, text) {
		return on, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return false, ErrSyntax
	}
	return n != 0, nil
}

// Float reads a floating-point number of the given width, or whatever [Int] reads.
// It refuses a unit of one letter: 500m is a half to some, and 500 MiB to others.
func Float(text string, bits int) (float64, error) {
	value, err := strconv.ParseFloat(Clean(text), bits)
	if errors.Is(err, strconv.ErrRange) {
		return 0, ErrRange
	}
	if err == nil {
		return value, nil
	}
	if err := refuseUnitLetter(Clean(text)); err != nil {
		return 0, err
	}
	n, err := Int(text)
	if err != nil {
		return 0, ErrSyntax
	}
	return float64(n), nil
}

func refuseUnitLetter(text string) error {
	digits := strings.TrimRight(text, "kKmMgGtT")
	x, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if err != nil || len(text) != len(digits)+1 || x == 0 {
		return nil
	}
	unit := text[len(digits):]
	power := float64(1 + strings.Index("kmgt", strings.ToLower(unit)))
	decimal, binary := x*math.Pow(1000, power), x*math.Pow(1024, power)
	if unit == "m" {
		decimal = x / 1000
	}
	return AmbiguousError(fmt.Sprintf("write %.15g or %.15g, without the unit", decimal, binary))
}

// ErrNoUnit says that a duration was a bare number.
var ErrNoUnit = errors.New("has no unit")

// Duration reads Go's spelling of a duration, in any case and with blanks beside the units. It also
// takes days (d) of 24 hours and weeks (w).
// Across a blank the units must get smaller: 1h 30m is one duration, and 1s 5s is a list.
func Duration(text string) (time.Duration, error) {
	terms := durationTerms(text)
	text = strings.Join(terms, "")
	value, err := parseDuration(text)
	if err != nil {
		if _, err := strconv.ParseFloat(text, 64); err == nil && len(terms) == 1 {
			return 0, ErrNoUnit
		}
		return 0, ErrSyntax
	}
	for i := 1; i < len(terms); i++ {
		switch before := lastUnit(terms[i-1]); {
		case before == 0: // joining "1 5s" would make it 15 seconds
			return 0, ErrSyntax
		case lastUnit(terms[i]) >= before:
			return 0, AmbiguousError(fmt.Sprintf("it looks like several durations; write %v for their sum", value))
		}
	}
	return value, nil
}

// durationTerms splits text at the blanks before a number.
func durationTerms(text string) []string {
	var terms []string
	words := strings.Fields(strings.ToLower(Clean(text)))
	start := 0
	for i := range words {
		if i+1 == len(words) || words[i+1][0] <= '9' {
			terms = append(terms, strings.Join(words[start:i+1], ""))
			start = i + 1
		}
	}
	return terms
}

// lastUnit returns the unit at the end of a term, or 0 if it has none.
func lastUnit(term string) time.Duration {
	unit, _ := parseDuration("1" + term[strings.LastIndexAny(term, "0123456789.")+1:])
	return unit
}

var daysOrWeeks = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([\d.]+)([dw])`) })

// parseDuration turns days and weeks into hours, which time.ParseDuration knows.
func parseDuration(text string) (time.Duration, error) {
	if !strings.ContainsAny(text, "dw") || len(text) > longestNumber {
		return time.ParseDuration(text)
	}
	return time.ParseDuration(daysOrWeeks().ReplaceAllStringFunc(text, func(term string) string {
		digits, unit := term[:len(term)-1], term[len(term)-1]
		count, ok := new(big.Rat).SetString(digits)
		if !ok {
			return term
		}
		hours := big.NewRat(24, 1)
		if unit == 'w' {
			hours = big.NewRat(7*24, 1)
		}
		return count.Mul(count, hours).FloatString(len(digits)) + "h"
	}))
}
